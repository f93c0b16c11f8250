"""Reads the YAML of a target, and words its mistakes in one line."""

from pathlib import Path
from typing import Any

import msgspec
import yaml

from forgetcheck.spec.errors import BadInput

_MAX_BYTES = 1 << 17
_MAX_NODES = 20_000


def read_document(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_BYTES + 1)
        if len(content) > _MAX_BYTES:
            raise BadInput(f"the file is over {_MAX_BYTES >> 10} KiB")
        _check_nodes(yaml.compose(content, yaml.SafeLoader))
        return msgspec.to_builtins(yaml.safe_load(content))
    except OSError as error:
        raise BadInput(error.strerror) from None
    except yaml.MarkedYAMLError as error:
        where = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise BadInput(f"{where}not valid YAML: {error.problem}") from None
    except yaml.reader.ReaderError as error:
        raise BadInput(f"not UTF-8 text: {error.reason} at position {error.position}") from None
    except (ValueError, TypeError, RecursionError) as error:
        raise BadInput(f"not valid YAML: {error}") from None


def _check_nodes(root: yaml.Node | None) -> None:
    waiting = [root]
    # Aliases can make a small file describe an endless tree.
    for _ in range(_MAX_NODES):
        if not waiting:
            return
        node = waiting.pop()
        if isinstance(node, yaml.MappingNode):
            _check_mapping(node)
            waiting += [value for _, value in node.value]
        elif isinstance(node, yaml.SequenceNode):
            waiting += node.value
    raise BadInput(f"the file describes over {_MAX_NODES} values")


def _check_mapping(node: yaml.MappingNode) -> None:
    seen = set()
    for name, value in node.value:
        where = f"line {name.start_mark.line + 1}"
        if not isinstance(name, yaml.ScalarNode):
            raise BadInput(f"{where}: a field's name must be text; put quotes around placeholders")
        if node.flow_style and len(node.value) == 1 and value.value == "" and not value.style:
            raise BadInput(f'{where}: YAML reads {{{name.value}}} as a mapping; write "{{{name.value}}}"')
        if name.value in seen:
            raise BadInput(f"{where}: `{name.value}` appears twice")
        seen.add(name.value)
