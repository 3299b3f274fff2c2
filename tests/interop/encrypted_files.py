"""Writes encrypted files with pyarrow, and gives parquetfs their keys."""

import base64
import datetime as dt
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pyarrow.parquet.encryption as pe

KEY = b"sixteen byte key"
GROUPS, GROUP_ROWS, PAGE_ROWS = 4, 500, 50
ROWS = GROUPS * GROUP_ROWS
LAYOUT = {
    "row_group_size": GROUP_ROWS,
    "max_rows_per_page": PAGE_ROWS,
    "use_dictionary": ["word", "tags.list.element"],
    "write_page_index": True,
}
# `open` and `place.city` stay plain.
COLUMN_KEYS = {"ids": ["id", "amount"], "pii": ["word", "tags.list.element", "place.zip", "at"]}


def sample_rows(first=0):
    draw, ids = random.Random(first), range(first, first + ROWS)
    return pa.table(
        {
            "id": ids,
            "open": [i % 7 for i in ids],
            "word": [["a", f"m{i // GROUP_ROWS}", "z", None][i % 4] for i in ids],
            "amount": [draw.choice([None, draw.randrange(8000) / 8]) for _ in ids],
            "tags": [None if i % 5 == 0 else ["x", f"t{i % 11}", None][: i % 4] for i in ids],
            "place": [None if i % 9 == 0 else {"city": f"c{i % 3}", "zip": i * 7919 % ROWS} for i in ids],
            "at": [dt.datetime(2026, 1, 1) + dt.timedelta(minutes=i) for i in ids],
        }
    )


def keys_file(path, keys):
    path.write_text("".join(f"{name} {base64.b64encode(key).decode()}\n" for name, key in keys.items()))
    return ["--keys", path]


def write_with_key(rows, path, key=KEY, layout=LAYOUT, **encryption):
    """One key for everything, which the file does not name."""
    pq.write_table(rows, path, encryption_properties=pe.create_encryption_properties(key, **encryption), **layout)
    return path


class KeyService:
    """Wraps a key as the name of its master key, a colon, and its base64 backwards."""

    def __init__(self, folder):
        self.secrets = set()  # Each key that it was given, plain and wrapped.
        self.log, self.denied, self.command = folder / "unwrapped.log", folder / "denied", folder / "un wrap"
        self.log.touch()
        self.denied.touch()
        self.command.write_text(
            f"""#!/bin/sh
            wrapped=$(cat)
            echo "$# $wrapped" >>{self.log}
            grep -qxF -e "$1" {self.denied} && exit 3
            test "${{wrapped%:*}}" = "$1" && echo "${{wrapped##*:}}" | rev
            """
        )
        self.command.chmod(0o700)
        self.options = ["--key-command", f"'{self.command}'"]
        secrets = self.secrets

        class Client(pe.KmsClient):
            def __init__(self, _config):
                super().__init__()

            def wrap_key(self, key, master_key):
                plain = base64.b64encode(key).decode()
                secrets.update([plain, plain[::-1]])
                return f"{master_key}:{plain[::-1]}"

        self.factory = pe.CryptoFactory(Client)

    def write(self, rows, path, layout=LAYOUT, footer_key="top", **settings):
        if not settings.get("uniform_encryption"):
            settings.setdefault("column_keys", COLUMN_KEYS)
        config = pe.EncryptionConfiguration(footer_key=footer_key, **settings)
        beside = {} if config.internal_key_material else {"parquet_file_path": path}
        properties = self.factory.file_encryption_properties(pe.KmsConnectionConfig(), config, **beside)
        pq.write_table(rows, path, encryption_properties=properties, **layout)
        return path

    def calls(self):
        """The number of arguments and the input of each run of the command."""
        return self.log.read_text().splitlines()

    def deny(self, *master_keys):
        self.denied.write_text("".join(name + "\n" for name in master_keys))
