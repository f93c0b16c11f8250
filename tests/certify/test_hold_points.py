"""An async adapter's hold point stops one call, and leaves its event loop running."""

import asyncio

from forgetcheck import HoldPoints


def test_an_async_hold_stops_only_the_first_call_until_release():
    async def race():
        points = HoldPoints()
        points.hold("read", "fetched")
        first = asyncio.create_task(points.reach_async("read", "fetched"))
        try:
            stopped = (await asyncio.wait([first], timeout=0.05))[1]
            assert stopped == {first}
            assert points.held() == {"held": True}
            await asyncio.wait_for(points.reach_async("read", "fetched"), 10)
        finally:
            points.release()
        await asyncio.wait_for(first, 10)
        assert points.held() == {"held": False}

    asyncio.run(race())
