"""The report on an MCP server's list of tools."""

from contextlab.context.cost import Call
from contextlab.context.load.tool_list import ToolList
from contextlab.inspection.logs.results import ToolCost, ToolShare, ToolsReport
from contextlab.inspection.target import Target

_MORE = "The server has more tools than this page of its list, and they are not counted."


def on_tools(listed: ToolList, target: Target) -> ToolsReport:
    meter, price = target.meter, target.price
    tokens = meter.tools(listed.tools)
    shared = meter.around(listed.tools)
    tools = [
        ToolShare(
            name=tool["function"]["name"],
            tokens=meter.tools([tool]) - shared,
            description=meter.text(tool["function"]["description"]),
        )
        for tool in listed.tools
    ]
    call = Call(tokens, 0, tokens)
    fits = target.fits(tokens)
    return ToolsReport(
        kind="tools",
        tokens=tokens,
        exact=False,
        doubts=["each client and each server words tool definitions in its own way"],
        fits=None if fits and listed.has_more else fits,
        notes=[*target.notes, _MORE] if listed.has_more else list(target.notes),
        model=target.model,
        window=target.window,
        framing=tokens - sum(tool.tokens for tool in tools),
        cost=ToolCost(
            dollars=price.dollars(call) if price else None,
            dollars_with_caching=price.dollars(call, caching=True) if price else None,
        ),
        tools=sorted(tools, key=lambda tool: (-tool.tokens, tool.name)),
    )
