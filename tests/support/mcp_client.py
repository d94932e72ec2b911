"""Calls the tools of a real `tamq mcp`."""

from contextlib import asynccontextmanager

from mcp import Client, StdioServerParameters

from tests.support.world import BIN


class Tools:
    def __init__(self, client):
        self.client = client

    async def call(self, name, **arguments):
        result = await self.client.call_tool(name, arguments)
        assert not result.is_error, result.content
        return result.structured_content

    async def refusal(self, name, **arguments):
        result = await self.client.call_tool(name, arguments)
        assert result.is_error, result.content
        return result.content[0].text


@asynccontextmanager
async def serving(world, **options):
    """`tamq mcp`, started in a's folder."""
    server = StdioServerParameters(command=str(BIN / "tamq"), args=["mcp"], env=world.env, cwd=world.repos["a"])
    async with Client(server, **options) as client:
        yield Tools(client)
