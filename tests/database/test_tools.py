import anyio

from nifra.database import audit

from ..support.mcp import served
from ..support.waiting import are_gone, eventually
from .desk import postgres_desk

RUNNING = (
    "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"
)


def test_the_tools_answer_and_a_cancelled_call_leaves_nothing_running(project, server):
    desk = postgres_desk(project.root, server)

    async def use(owner):
        async with served(project.root) as mcp:
            tools = {n: t for n, t in (await mcp.tools()).items() if n.startswith("nifra_db")}
            assert set(tools) == {"nifra_db_query", "nifra_db_role", "nifra_db_schema"}
            assert all(tool.annotations.read_only_hint for tool in tools.values())
            assert (await mcp.call("nifra_db_schema", table="teams"))["tableCount"] == 1
            assert "CREATE ROLE" in (await mcp.call("nifra_db_role"))["sql"]
            long = await mcp.call(
                "nifra_db_query", sql="SELECT repeat('x', 1500), generate_series(1, 99)"
            )
            assert long["truncated"]
            assert "clipped" not in long
            refused = await mcp.call("nifra_db_query", sql="TABLE agents")
            assert refused["refusal"]["code"] == "NIFRA_DB_COLUMN_REFUSED"

            async with anyio.create_task_group() as group:
                group.start_soon(lambda: mcp.call("nifra_db_query", sql="SELECT pg_sleep(50)"))
                await eventually(lambda: owner.execute(RUNNING).rowcount)
                children = mcp.process.children(recursive=True)
                group.cancel_scope.cancel()
            await eventually(lambda: are_gone(children) and not owner.execute(RUNNING).rowcount)
            await eventually(lambda: audit.entries(project.root)[0].cancelled)

    with desk.as_owner() as owner:
        anyio.run(use, owner)


def test_sql_that_starts_with_a_comment_is_no_option(project, server):
    postgres_desk(project.root, server)
    assert project.json("db", "query", "-- one\nSELECT 1")["rows"] == [[1]]
