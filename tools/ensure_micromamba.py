"""Install conda-forge's micromamba into a folder. For machines that have no conda."""

import asyncio
import sys

from rattler import install, solve


async def main(prefix: str) -> None:
    await install(await solve(["conda-forge"], ["micromamba"]), prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
