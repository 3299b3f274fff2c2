"""nginx on loopback, over HTTP and HTTPS."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

from needs import peer_program
from servers import free_port, is_listening, running

CONFIG = """
user root root; daemon off; master_process off; pid nginx.pid; events {}
http {
  access_log off;
  client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
  server {
    listen 127.0.0.1:%(port)d; listen 127.0.0.1:%(tls_port)d ssl;
    ssl_certificate cert.pem; ssl_certificate_key key.pem;
    root www;
    location /no-ranges/ { alias www/; max_ranges 0; }
    location /no-etag/ { alias www/; etag off; }
    location ~ ^/moved(/.*) { return 302 $1; }
    location ~ ^/to-http(/.*) { return 302 http://127.0.0.1:%(port)d$1; }
    location /loop { return 302 /loop; }
    location /to-file { return 302 file:///etc/passwd; }
  }
}
"""


class WebServer:
    def __init__(self, folder):
        self.folder = folder
        self.port, self.tls_port = free_port(), free_port()
        self.url, self.tls_url = f"http://127.0.0.1:{self.port}", f"https://127.0.0.1:{self.tls_port}"
        self.certificate = folder / "cert.pem"
        self._seconds = 1_700_000_000

    def put(self, name, data):
        """Returns the file's path in a URL. Each file is a second newer than the last, as nginx's ETag needs."""
        draft, path = self.folder / "draft", Path(self.folder, "www", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(data)
        self._seconds += 1
        os.utime(draft, (self._seconds, self._seconds))
        draft.rename(path)
        return f"/{name}"


@contextmanager
def run_nginx(folder):
    server = WebServer(folder)
    key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem"
    command = f"openssl req -x509 {key} -out cert.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(command.split(), cwd=folder, capture_output=True, check=True)
    (folder / "nginx.conf").write_text(CONFIG % vars(server))
    nginx = peer_program("nginx", "servers/sbin/nginx", "/usr/sbin/nginx")
    command = [nginx, "-p", f"{folder}/", "-c", "nginx.conf", "-e", "stderr"]
    with running(command, folder, lambda: is_listening(server.tls_port)):
        yield server
