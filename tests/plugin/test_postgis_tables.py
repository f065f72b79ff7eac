"""What a PostGIS table keeps when a run replaces it, and a PostGIS result as a model."""

import pytest
from every_algorithm import banded, run_on
from helpers import make_layer, run
from qgis.core import QgsApplication, QgsProcessingException


def areas():
    return make_layer(*banded())


@pytest.fixture
def roles(postgis):
    postgis.sql('CREATE ROLE "A reader"; CREATE ROLE stranger; CREATE ROLE keeper SUPERUSER')
    yield
    names = '"A reader", stranger, keeper'
    postgis.sql(f"DROP OWNED BY {names} CASCADE; DROP ROLE {names}")


def test_a_rerun_keeps_who_may_do_what(postgis, roles):
    def rights():
        queries = (
            "SELECT relowner::regrole::text, relrowsecurity, a::text "
            "FROM pg_class, unnest(relacl) a WHERE oid = 'result'::regclass ORDER BY 3",
            "SELECT attname::text, attacl::text FROM pg_attribute "
            "WHERE attrelid = 'result'::regclass AND attacl IS NOT NULL",
            "SELECT p::text FROM pg_policies p",
            "SELECT has_sequence_privilege('A reader', pg_get_serial_sequence('result', 'id_0'), "
            "'USAGE')",
        )
        return [postgis.sql(query) for query in queries]

    run_on("fgwc", areas(), OUTPUT=postgis.output("result"), CLUSTERS=2)
    postgis.sql(
        "ALTER TABLE result OWNER TO keeper;"
        'GRANT SELECT ON result TO "A reader" WITH GRANT OPTION;'
        'GRANT INSERT ON result TO PUBLIC; GRANT UPDATE (cl_name) ON result TO "A reader";'
        'GRANT USAGE ON ALL SEQUENCES IN SCHEMA public TO "A reader";'
        "ALTER TABLE result ENABLE ROW LEVEL SECURITY;"
        'CREATE POLICY "One band" ON result FOR SELECT TO "A reader" USING (band = 1);'
        "ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO stranger"
    )
    before = rights()
    run_on("fgwc", areas(), OUTPUT=postgis.output("result"))
    assert all(before) and rights() == before
    assert postgis.sql("SELECT max(cluster) FROM result") == [[3]]


def test_a_table_gets_one_spatial_index(postgis):
    for _ in range(2):
        run_on("fgwc", areas(), OUTPUT=postgis.output("result"))
        found = postgis.sql("SELECT indexname::text FROM pg_indexes WHERE indexdef ~ 'gist .geom.'")
        assert found == [["result_geom_idx"]]


def test_times_keep_their_zones(postgis):
    postgis.load(areas(), "areas")
    postgis.sql(
        "ALTER TABLE areas ADD zoned timestamptz, ADD fixed timestamptz DEFAULT '2021-06-01 "
        "09:00+09', ADD unknown timestamptz, ADD plain timestamp DEFAULT '2021-03-21 12:00';"
        "UPDATE areas SET zoned = '2021-03-21 12:00+05:30'::timestamptz + band * interval '90 days'"
    )
    run_on("fgwc", postgis.layer("areas"), OUTPUT=postgis.output("result"))
    times = "ROW(zoned, fixed, unknown, pg_typeof(unknown), plain)::text"
    found, expected = (
        postgis.sql(f"SELECT {times} FROM {t} ORDER BY id") for t in ("result", "areas")
    )
    assert found == expected


@pytest.mark.parametrize("name", ["MODEL", "MODEL_LAYER"])
def test_a_result_on_a_server_is_a_model(name, postgis, capfd):
    logged = []

    def listen(text, *_):
        logged.append(text)

    output = run_on("fgwc", areas(), OUTPUT=postgis.output("result"))["OUTPUT"]
    layer, expected = postgis.layer("result"), run_on("fgwc", areas()).column("cluster")
    QgsApplication.messageLog().messageReceived.connect(listen)
    try:
        for model in (output, layer, f"postgres://{layer.source()}", layer.source()):
            applied = run("applymodel", {"INPUT": areas(), name: model})
            assert applied.column("cluster") == expected
            logged += applied.log.lines
        postgis.load(areas(), "plain")
        for model in (postgis.output("plain"), postgis.output("absent"), postgis.uri("absent")):
            with pytest.raises(QgsProcessingException) as error:
                run("applymodel", {"INPUT": areas(), name: model})
            logged.append(str(error.value))
    finally:
        QgsApplication.messageLog().messageReceived.disconnect(listen)
    assert not [line for line in (*logged, *capfd.readouterr()) if postgis.password in line]
