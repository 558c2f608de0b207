"""What `voxbooth demo` adds to the pages."""

from aiohttp import web

from voxbooth.outputs.base import Demo

SCRIPTS = ("visitor.js", "staff.js")
"""Every page loads one of these."""
IMPORT = b'\nimport("./demo.js");\n'


def demo_routes(demo: Demo, staff_link: str) -> list[web.RouteDef]:
    async def describe(request: web.Request) -> web.Response:
        return web.json_response({"voices": demo.voices, "staff": staff_link})

    async def take_turn(request: web.Request) -> web.Response:
        demo.take_turn(request.match_info["voice"])
        return web.Response(status=204)

    return [
        web.get("/demo", describe),
        web.post(f"/demo/{{voice:{'|'.join(demo.voices)}}}", take_turn),
    ]
