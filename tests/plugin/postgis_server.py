"""A PostGIS server of the tests' own, on loopback, in a temporary folder."""

import json
import os
import pwd
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from qgis.core import QgsProviderRegistry, QgsVectorLayer, QgsVectorLayerExporter


@dataclass
class Server:
    port: int
    password: str

    def uri(self, table=None, host="127.0.0.1", geometry="(geom)", schema='"public".', key=""):
        server = f"dbname='postgres' host={host} port={self.port} user='tester'"
        server += f" password='{self.password}' sslmode=disable"
        return f'{server} {key} table={schema}"{table}" {geometry}' if table else server

    def output(self, table, **options):
        return f"postgres://{self.uri(table, **options)}"

    def layer(self, table, **options):
        return QgsVectorLayer(self.uri(table, **options), "areas", "postgres")

    def sql(self, text):
        metadata = QgsProviderRegistry.instance().providerMetadata("postgres")
        return metadata.createConnection(self.uri(), {}).executeSql(text)

    def tables(self):
        rows = self.sql("SELECT tablename::text FROM pg_tables WHERE schemaname = 'public'")
        return {name for (name,) in rows} - {"spatial_ref_sys", "layer_styles"}

    def load(self, layer, table):
        error = QgsVectorLayerExporter.exportLayer(layer, self.uri(table), "postgres", layer.crs())
        assert not error[0], error
        return self.layer(table)


@contextmanager
def running():
    folder, prefix = Path(tempfile.mkdtemp(prefix="geodemo_postgis_")), Path(sys.prefix)
    password, user = secrets.token_hex(8), {}
    (folder / "password").write_text(password)
    if os.geteuid() == 0:  # PostgreSQL refuses to run as root
        nobody = pwd.getpwnam("nobody")
        user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        for path in (folder, folder / "password"):
            os.chown(path, nobody.pw_uid, nobody.pw_gid)
        if subprocess.run(["/bin/sh", "-c", 'test -x "$0"', prefix / "bin"], **user).returncode:
            prefix = _linked(prefix, folder / "programs")  # as in a clone under /root
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]

    def call(program, *arguments):
        done = subprocess.run(
            [prefix / "bin" / program, *arguments],
            cwd=folder,
            env={"PGDATA": "data", "PROJ_DATA": str(prefix / "share/proj"), "LC_ALL": "C"},
            capture_output=True,
            text=True,
            **user,
        )
        assert not done.returncode, done.stderr + "".join(map(Path.read_text, folder.glob("log")))

    try:
        call("initdb", "-U", "tester", "-A", "scram-sha-256", "--pwfile=password", "-EUTF8", "-N")
        settings = f"-h 127.0.0.1 -p {port} -k '' -F"
        call("pg_ctl", "start", "-w", "-l", "log", "-o", settings)
        try:
            # Not through QGIS, which would remember a server without PostGIS.
            address = f"host=127.0.0.1 port={port} user=tester password={password} dbname=postgres"
            call("psql", "-c", "CREATE EXTENSION postgis", address)
            yield Server(port, password)
        finally:
            call("pg_ctl", "stop", "-m", "immediate")
    finally:
        shutil.rmtree(folder)


def _linked(prefix, copy):
    """The files of PostGIS and of all that it depends on, where any user can reach them."""
    records = (json.loads(file.read_text()) for file in (prefix / "conda-meta").glob("*.json"))
    packages, wanted = {record["name"]: record for record in records}, ["postgis"]
    while wanted:
        package = packages.pop(wanted.pop(), {"depends": [], "files": []})
        wanted += [dependency.split()[0] for dependency in package["depends"]]
        for name in package["files"]:
            if name.startswith(("bin/", "lib/", "share/")) and (prefix / name).is_file():
                (copy / name).parent.mkdir(parents=True, exist_ok=True)
                with suppress(OSError):  # the two may be on different drives
                    os.link((prefix / name).resolve(), copy / name)
                if not (copy / name).exists():
                    shutil.copy(prefix / name, copy / name)
    return copy
