"""The items 0 to 95 in the formats of two streaming libraries, in a folder that is then removed."""

from tempfile import TemporaryDirectory, mkdtemp

FOLDER = TemporaryDirectory()


def for_litdata():
    from litdata.streaming import Cache

    cache = Cache(path := mkdtemp(dir=FOLDER.name), chunk_size=12)
    for item in range(96):
        cache[item] = item
    cache.done()
    cache.merge()
    return path


def for_mosaic():
    from streaming import MDSWriter

    with MDSWriter(out=(path := mkdtemp(dir=FOLDER.name)), columns={"id": "int"}) as writer:
        for item in range(96):
            writer.write({"id": item})
    return path
