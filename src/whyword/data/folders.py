"""Folders with a sub-folder or a file per class, either of them under a sub-folder per split."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from whyword.data.formats import file_rows, named_format, unzipped
from whyword.data.request import Request, Row
from whyword.errors import WhywordError, quoted_list

_SPLIT = re.compile(r"(train(?:ing)?|test(?:ing)?|val(?:id(?:ation)?)?|dev)(?:-\d+-of-\d+.*)?", re.IGNORECASE)
_STRAY = re.compile(r"\..*|__\w+|~\$.*|(readme|licen[cs]e)(\.\w+)?|thumbs\.db|desktop\.ini", re.IGNORECASE)
UNLABELLED = ("unsup", "unsupervised", "unlabeled", "unlabelled")


def folder_rows(folder: Path, request: Request, split: str | None = None) -> Iterator[Row]:
    entries = _entries(folder)
    folders = [entry for entry in entries if entry.is_dir()]
    files = [entry for entry in entries if entry not in folders]
    if not folders:
        yield from _files_rows(files, request, split)
        return
    if tables := [file.name for file in files if named_format(file)]:
        raise WhywordError(
            f"{folder} holds both sub-folders ({quoted_list(each.name for each in folders)}) and data files "
            f"({quoted_list(tables)}). Give the path of the one that you mean."
        )
    if files:
        request.note(f"Files beside the sub-folders were ignored: {quoted_list(file.name for file in files)}.")
    if split is None and all(_SPLIT.fullmatch(each.name) for each in folders):
        for each in folders:
            yield from folder_rows(each, request, each.name)
        return
    request.note(f"Each sub-folder is a class: {quoted_list(each.name for each in folders)}.")
    for each in folders:
        yield from _class_rows(each, request, split)


def _entries(folder: Path) -> list[Path]:
    # Sorted, so that a sample does not depend on the file system.
    return sorted((p for p in folder.iterdir() if not _STRAY.fullmatch(p.name)), key=lambda path: path.name)


def _class_rows(folder: Path, request: Request, split: str | None) -> Iterator[Row]:
    label = None if folder.name.lower() in UNLABELLED else folder.name
    if label is None:
        request.note(f"The texts in {folder.name!r} have no label.")
    for path in _entries(folder):
        if path.is_dir():
            raise WhywordError(
                f"{folder} was taken as a class, but holds the folder {path.name!r}. "
                "Give the folder whose sub-folders are the classes or the splits."
            )
        yield from _rows(path, request, label, split, whole=_is_document(path, request, by_default=True))


def _files_rows(files: list[Path], request: Request, split: str | None) -> Iterator[Row]:
    tables = [file for file in files if named_format(file)]
    if tables and len(tables) < len(files) and request.format is None:
        request.note(f"Other files were ignored: {quoted_list(f.name for f in files if not named_format(f))}.")
        files = tables
    numbered = all(re.search(r"\d", file.name) for file in files)
    for file in files:
        name = unzipped(file).stem
        if _is_document(file, request, by_default=numbered):
            yield from _rows(file, request, None, split, whole=True)
        elif named := _SPLIT.fullmatch(name):
            yield from _rows(file, request, None, named[1], whole=False)
        else:
            yield from _rows(file, request, name if len(files) > 1 else None, split, whole=False)


def _is_document(path: Path, request: Request, *, by_default: bool) -> bool:
    return request.format == "documents" if request.format else by_default and not named_format(path)


def _rows(path: Path, request: Request, label: str | None, split: str | None, *, whole: bool) -> Iterator[Row]:
    labelled = label is not None and not request.ignores_labels
    if whole:
        if request.pair_column or request.rationale_column:
            raise WhywordError(f"{path} is one text, so it has no --pair-column or --rationale-column.")
        request.note("Each file was read as one text; --format lines reads one text a line.")
        yield Row(path, label if labelled else None, None, split, labelled)
        return
    for row in file_rows(path, replace(request, class_is_known=labelled)):
        if labelled and not row.labelled:
            request.note("Labels are the names of the files or their folders; --label-column none drops them.")
            row = row._replace(label=label, labelled=True)
        yield row._replace(split=row.split or split)
