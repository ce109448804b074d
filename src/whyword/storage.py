"""The one way to write files and to lock folders. docs/formats.md gives the rules.

Files are written to a hidden draft folder beside their place, and then moved there together. A hidden record in each
folder has a fingerprint of every file that whyword put there, by which a later write knows what it may replace.
"""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from whyword.errors import WhywordError, warn

RECORD = ".whyword-written"
LOCK = ".whyword.lock"
# Starts the name of a draft folder.
DRAFT = ".whyword-draft-"
# A draft folder holds the new files, and during the move those that they replace.
_NEW = "new"
_OLD = "old"

Content = str | bytes | Iterable[str]


def check_outputs(
    paths: Iterable[Path], *, inputs: Collection[Path] = (), owner: str = "", stored: Collection[Path] = ()
) -> None:
    """Refuse places where `writing` would lose something, or could not write. It changes nothing."""
    sources = list(map(_resolve, inputs))
    places: set[Path] = set()
    for path in paths:
        place = _resolve(path)
        if any(other == place or (place.exists() and other.exists() and other.samefile(place)) for other in sources):
            raise WhywordError(f"whyword never writes over its input, {path}. Choose another place.")
        if place in places:
            raise WhywordError(f"Two outputs are both named {path}. Give each a file.")
        places.add(place)
        if _is_stream(path):
            continue
        _check_folder_of(place)
        if place.is_dir():
            raise WhywordError(f"{path} is a folder. Name the file to write.")
        if path not in stored and not _is_replaceable(place, owner):
            advice = "Move it away, or choose another place."
            raise WhywordError(f"{path} exists, and this command did not write it, or it has changed since. {advice}")


@contextmanager
def writing(
    paths: Sequence[Path], *, inputs: Collection[Path] = (), owner: str = "", stored: Collection[Path] = ()
) -> Iterator[list[Path]]:
    """Yield a draft of the same name for each path. If the block succeeds, all take their places, and otherwise none.

    Only an empty file is replaced, or one that the same `owner`, such as a command, wrote and that is unchanged. A
    draft that stays unwritten removes its file. The `stored` paths are the data of a run or an audit, for which the
    caller answers: they are neither checked nor recorded, so that no other output can replace them.
    """
    check_outputs(paths, inputs=inputs, owner=owner, stored=stored)
    places = {path: _resolve(path) for path in paths if not _is_stream(path)}
    with _naming_failures(paths), ExitStack() as stack:
        folders = {}
        for parent in {place.parent for place in places.values()}:
            names = [place.name for place in places.values() if place.parent == parent]
            folders[parent] = stack.enter_context(_draft_folder(parent, names))
        drafts = {path: folders[place.parent] / _NEW / place.name / path.name for path, place in places.items()}
        streams = [path for path in paths if path not in places]
        drafts |= {path: Path(stack.enter_context(tempfile.TemporaryDirectory()), path.name) for path in streams}
        yield [drafts[path] for path in paths]
        # Again, since a file may have appeared during the work.
        check_outputs(paths, inputs=inputs, owner=owner, stored=stored)
        for path in filter(lambda path: drafts[path].exists(), places):
            with drafts[path].open("r+b") as file:
                os.fsync(file.fileno())
            if path not in stored:
                _record(drafts[path], places[path], owner)
        with ExitStack() as undo:
            for path, place in places.items():
                _move(drafts[path], place, folders[place.parent] if len(paths) > 1 else None, undo)
            for path in streams:
                with path.open("ab") as stream:
                    stream.write(drafts[path].read_bytes())
            undo.pop_all()
        for folder in folders.values():
            # From here on, the old files are not put back.
            (folder / _OLD).rename(folder / "replaced")


def write(
    contents: Mapping[Path, Content], *, inputs: Collection[Path] = (), owner: str = "", stored: Collection[Path] = ()
) -> None:
    """`writing`, for contents that are at hand."""
    with writing(list(contents), inputs=inputs, owner=owner, stored=stored) as drafts:
        for draft, content in zip(drafts, contents.values(), strict=True):
            fill(draft, content)


def fill(draft: Path, content: Content) -> None:
    """Give a draft its content. Text becomes UTF-8, with its line ends as they are."""
    with draft.open("wb") as file:
        for piece in [content] if isinstance(content, str | bytes) else content:
            file.write(piece if isinstance(piece, bytes) else piece.encode())


def store(path: Path, content: Content) -> None:
    """Write one file of the data of a run, an audit or a study."""
    write({path: content}, stored=[path])


def check_new_folder(folder: Path) -> None:
    _check_folder_of(_resolve(folder))
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise WhywordError(f"{folder} is in use, and nothing is overwritten. Choose a new or empty folder.")


@contextmanager
def writing_folder(folder: Path) -> Iterator[Path]:
    """Yield a draft folder, which becomes the new or empty `folder` if the block succeeds."""
    check_new_folder(folder)
    place = _resolve(folder)
    with _naming_failures([folder]), _draft_folder(place.parent, [place.name]) as drafts:
        draft = drafts / _NEW / place.name
        yield draft
        try:
            # Windows renames nothing onto a folder, even an empty one.
            if place.exists():
                place.rmdir()
            draft.rename(place)
        except OSError as error:
            # It may have taken hours to make.
            spare = draft.rename(_free_name(place, "new"))
            raise WhywordError(f"Cannot fill {folder}: {error.strerror}. The result is safe in {spare}.") from None


@contextmanager
def locked(folder: Path, *, wait: bool = False) -> Iterator[None]:
    """Make the folder, and keep other processes from writing to it. The system frees the lock if this one dies."""
    is_new = not folder.exists()
    with ExitStack() as cleanup:
        with _naming_failures([folder]):
            _make_folder(folder, cleanup)
            try:
                cleanup.enter_context(FileLock(folder / LOCK, timeout=-1 if wait else 0))
            except Timeout:
                raise _busy_error(folder) from None
        recover(folder)
        try:
            yield
        finally:
            # Work that wrote nothing leaves no folder. Windows keeps a file that is open.
            with suppress(OSError):
                if is_new and list(folder.iterdir()) == [folder / LOCK]:
                    (folder / LOCK).unlink()


def recover(folder: Path) -> list[Path]:
    """Undo and clear what killed processes left in the folder. Return the draft folders of those that are alive."""
    alive = []
    # A draft folder gets its new files only once it is locked.
    for new in folder.glob(f"{DRAFT}*/{_NEW}"):
        # The folder may be another user's, or have just gone.
        with suppress(OSError):
            try:
                with FileLock(new.parent / LOCK, timeout=0):
                    _put_back(new.parent)
                shutil.rmtree(new.parent)
            except Timeout:
                alive.append(new.parent)
    return alive


def adopt(paths: Iterable[Path], owner: str) -> None:
    """Record files that the caller knows by other means to be as `owner` wrote them."""
    for path in paths:
        with _naming_failures([path]):
            _record(path, _resolve(path), owner)


def make_way(paths: Iterable[Path], owner: str) -> None:
    """Rename the files that `owner` may not replace. It is for names that the user cannot choose, as in a run."""
    for path in paths:
        if not _is_replaceable(_resolve(path), owner):
            with _naming_failures([path]):
                kept = path.rename(_free_name(path, "earlier"))
            warn(f"{path} was edited, or comes from an earlier whyword. It is kept as {kept.name}.")


def _resolve(path: Path) -> Path:
    """A link is followed. As typed, missing/../data.csv does not exist, though writing there replaces data.csv."""
    place = Path(os.path.realpath(path))
    with _naming_failures([path]), suppress(FileNotFoundError, NotADirectoryError):
        place.stat()  # Raises for a loop of links.
    return place


def _is_stream(path: Path) -> bool:
    """Whether others write there too, so that it is appended to: a device, a pipe or a CI step's summary."""
    summary = os.environ.get("GITHUB_STEP_SUMMARY")
    if summary and _resolve(path) == Path(summary).resolve():
        return True
    # /dev/stdout leads to an ordinary file if the shell redirects it.
    is_special = not path.is_file() or path.parent in (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))
    return is_special and path.exists() and not path.is_dir()


def _check_folder_of(place: Path) -> None:
    nearest = next((parent for parent in place.parents if parent.exists()), place)
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        cause = "read-only for you" if nearest.is_dir() else "a file, not a folder"
        raise WhywordError(f"Cannot write to {place}: {nearest} is {cause}. Choose another place.")


def _is_replaceable(place: Path, owner: str) -> bool:
    # An empty file, such as mktemp makes, has nothing to lose.
    if not place.exists() or (place.is_file() and not place.stat().st_size):
        return True
    recorded = _read_record(place.parent)
    return bool(recorded) and place.is_file() and _fingerprint(place, place.name, owner) in recorded


def _fingerprint(file: Path, name: str, owner: str) -> bytes:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, lambda: hashlib.sha256(os.fsencode(f"{owner}/{name}/"))).hexdigest().encode()


def _read_record(folder: Path) -> list[bytes]:
    with suppress(FileNotFoundError, PermissionError):
        return (folder / RECORD).read_bytes().split()
    return []


def _record(file: Path, place: Path, owner: str) -> None:
    """The record is only appended to, so it needs no lock, and it knows both the old file and the new after a crash."""
    fingerprint = _fingerprint(file, place.name, owner)
    if fingerprint not in _read_record(place.parent):
        # In a folder such as /tmp, the record may be another user's. Then the file is just never replaced.
        with suppress(PermissionError), (place.parent / RECORD).open("ab") as record:
            record.write(b"\n" + fingerprint)


@contextmanager
def _draft_folder(parent: Path, names: Sequence[str]) -> Iterator[Path]:
    """A locked folder in `parent`, with an empty folder for each new file. Afterwards no trace of it is left."""
    with ExitStack() as cleanup:
        _make_folder(parent, cleanup)
        folder = Path(tempfile.mkdtemp(prefix=DRAFT, dir=parent))
        cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        cleanup.enter_context(FileLock(folder / LOCK))
        (folder / _OLD).mkdir()
        for name in names:
            (folder / _NEW / name).mkdir(parents=True)
        others = [other for other in recover(parent) if other != folder]
        if taken := [name for name in names if any((other / _NEW / name).exists() for other in others)]:
            raise _busy_error(parent / taken[0])
        cleanup.callback(_put_back, folder)
        yield folder


def _make_folder(folder: Path, cleanup: ExitStack) -> None:
    """Each folder that this makes goes again at the cleanup, unless something has been put in it."""
    for missing in reversed([path for path in (folder, *folder.parents) if not path.exists()]):
        missing.mkdir(exist_ok=True)
        cleanup.callback(_remove_if_empty, missing)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _move(draft: Path, place: Path, folder: Path | None, undo: ExitStack) -> None:
    """With a draft `folder`, the old file waits there until all are moved. One file alone needs only one step."""
    if not place.exists():
        undo.callback(place.unlink, missing_ok=True)
    elif draft.exists():
        shutil.copymode(place, draft)
    if folder and place.exists():
        place.replace(folder / _OLD / place.name)
    if draft.exists():
        draft.replace(place)
    else:
        place.unlink(missing_ok=True)


def _put_back(folder: Path) -> None:
    for old in list(folder.glob(f"{_OLD}/*")):
        old.replace(folder.parent / old.name)


def _free_name(path: Path, word: str) -> Path:
    names = (path.with_stem(f"{path.stem}-{word}-{number}") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))


def _busy_error(place: Path) -> WhywordError:
    return WhywordError(f"Another process is writing to {place}. Wait for it, or choose another place.")


@contextmanager
def _naming_failures(paths: Sequence[Path]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        # Libraries raise it without a number for faults of their own, and a closed pipe ends a command quietly.
        if error.errno is None or isinstance(error, BrokenPipeError):
            raise
        places = str(paths[0]) if len(paths) == 1 else f"{paths[0]} and the files that go with it"
        raise WhywordError(f"Cannot write to {places}: {error.strerror}. Fix that, or choose another place.") from error
