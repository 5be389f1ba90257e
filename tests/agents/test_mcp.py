"""kb-mcp, through the official Python client."""

import asyncio
import json
import shutil

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client


def talk(w, story, *args, **env):
    async def connect():
        server = StdioServerParameters(command=shutil.which("kb-mcp"), args=list(args), env=w.env | env, cwd=w.root)
        async with stdio_client(server) as streams, ClientSession(*streams) as session:
            await session.initialize()

            async def call(tool, refused=False, **arguments):
                result = await session.call_tool(tool, arguments)
                text = result.content[0].text
                assert bool(result.isError) == refused, text
                return json.loads(text) if text.startswith("{") else text

            await story(session, call)

    asyncio.run(connect())


def test_a_persons_agent_plans_and_watches_a_board(w):
    async def story(session, call):
        names = {tool.name for tool in (await session.list_tools()).tools}
        assert "delegate" in names
        assert names >= {"show", "list", "add", "link", "comment", "heartbeat", "complete", "block", "attach", "salvage"}
        assert names >= {"inbox", "answer", "take", "release", "accept", "reject", "plan"}
        added = await call("add", tasks=[{"title": "b", "parents": ["a"]}, {"title": "a", "key": "a"}, {"title": "c"}])
        assert [task["status"] for task in added["tasks"]] == ["todo", "ready", "ready"]
        assert (await call("link", parent=1, child="3"))["parents"] == [1]
        await call("comment", task="a", text="mind the gap")
        await call("attach", task="a", path="repo/file")
        await call("complete", task="a", summary="by hand")
        await call("block", task=1, reason="later")
        shown = await call("show", task="a")
        assert (shown["result"], shown["comments"][0]["body"]) == ("by hand", "mind the gap")
        assert shown["attachments"][0]["name"] == "file"
        assert [task["id"] for task in (await call("list", status="blocked"))["tasks"]] == [1]

        assert "nearest known one is `title`" in await call("add", refused=True, tasks=[{"titel": "x"}])
        assert "--allow-commands" in await call("add", refused=True, tasks=[{"command": ["true"]}])
        assert "cycle" in await call("link", refused=True, parent=3, child=1)
        assert "hold no task" in await call("heartbeat", refused=True)

    talk(w, story)
    assert len(w.sh("kb list").splitlines()) == 3


def test_inside_a_run_it_acts_as_that_run_and_finishes_no_other_task(w):
    lease = json.loads(w.sh("kb add mine >&2; kb add other >&2; kb-claim --manual 1"))["lease"]

    async def story(session, call):
        await call("heartbeat", note="halfway", progress="1/2", checkpoint={"next": 2})
        assert "halfway" in await call("salvage")
        assert "this lease is for task 1" in await call("complete", refused=True, task=2)
        assert "this lease is for task 1" in await call("block", refused=True, task=2, reason="no")
        assert "allow_commands" in await call("add", refused=True, tasks=[{"command": ["true"]}])
        await call("add", tasks=[{"title": "follow-up"}])
        await call("complete", summary="finished", metadata={"n": 1})
        assert "stop working" in await call("heartbeat", refused=True)

    talk(w, story, "--allow-commands", KB_LEASE=lease)
    tasks = [json.loads(line) for line in w.sh("kb list").splitlines()]
    assert [(task["status"], task["added_by"]) for task in tasks] == [("done", None), ("ready", None), ("ready", 1)]
