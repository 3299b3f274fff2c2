# Wraps the tarball's program, since conda-forge has no libcsv to build it with. build-conda.sh sets the variables.
context:
  version: ${{ env.get("PARQUETFS_VERSION") }}

package:
  name: parquetfs
  version: ${{ version }}

source:
  path: ${{ env.get("PARQUETFS_TARBALL") }}

build:
  number: 0
  script:
    - cp -a bin sbin share "$PREFIX"

requirements:
  # The program loads libcurl and OpenSSL on first use. Mounts need the system's fusermount3, which is setuid.
  run:
    - __glibc >=${{ env.get("PARQUETFS_GLIBC") }}
    - libcurl >=7.88
    - openssl >=3,<4

tests:
  - script:
      - test "$(parquetfs --version)" = "parquetfs ${{ version }}"
      - printf 'country,amount\nIE,1.5\nGB,2\nIE,3\n' >sales.csv
      - parquetfs write sales.csv sales.parquet
      - test "$(parquetfs cat sales.parquet country=IE/amount~sum.txt)" = 4.5

about:
  summary: Parquet, Delta and Iceberg tables as plain files
  # libfuse and libcsv are linked in. The files have the notices of the other libraries too.
  license: Apache-2.0 AND LGPL-2.1-only
  license_file: share/licenses/parquetfs/
