"""How each engine is given a workload, and how its answer is read. Peers are programs that are already installed."""

import hashlib
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Task:
    name: str
    program: str
    script: str | None  # the same program in datatoad's dialect, where it cannot be translated
    facts: Path
    cache: Path


@dataclass
class Launch:
    words: list[str]  # lacks only the number of threads, which goes last
    size_pattern: str = r"^([\w.]+)\t(\d+)$"


def listed(directive: str, program: str) -> list[tuple[str, str]]:
    """The relations that a directive names, each with its file."""
    items = re.findall(r'(\w+)(?:\(filename="(.*?)"\))?', " ".join(re.findall(rf"^\.{directive} (.*)", program, re.M)))
    return [(name, file or f"{name}.facts") for name, file in items]


def saved(task: Task, engine: str, text: str) -> Path:
    path = task.cache / f"{task.name}-{hashlib.sha256((engine + text).encode()).hexdigest()[:12]}" / "program.dl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def compiled(task: Task, compiler: str, text: str, options: list[str]) -> str:
    source = saved(task, compiler, text)
    program = source.with_suffix("")
    if not program.exists():
        words = [compiler, source.name, "-o", program.name, *options]
        environment = os.environ | {"CARGO_INCREMENTAL": "0"}
        subprocess.run(words, cwd=source.parent, env=environment, check=True, capture_output=True)
    return str(program)


def natterjack(task: Task, command: str) -> Launch:
    return Launch([command, str(saved(task, "", task.program)), "-j"])


def souffle(task: Task, command: str) -> Launch:
    return Launch([compiled(task, command, task.program, ["-j2", "-w"]), "-j"])


def flowlog(task: Task, command: str) -> Launch:
    lines = [line for line in task.program.splitlines() if not line.startswith((".input", ".printsize", ".plan"))]
    for name, file in listed("input", task.program):
        lines.append(f'.input {name}(IO="file", filename="{file}", delimiter="\\t")')
    lines += [f".printsize {name}" for name, _ in listed("printsize", task.program)]
    options = ["-F", ".", "-D", "-", "--mode", "datalog-batch", "-B", str(task.cache / "flowlog-build")]
    options += ["--str-intern"] * ("symbol" in task.program)
    return Launch(
        [compiled(task, command, "\n".join([*lines, ""]), options), "-w"], r"\[size\]\[(\w+)\] \S+ size=(\d+)"
    )


def datatoad_script(task: Task) -> str:
    lines = []
    for name, file in listed("input", task.program):
        commas = task.cache / f"{task.facts.name}-{file}.csv"
        if not commas.exists():
            commas.write_bytes((task.facts / file).read_bytes().replace(b"\t", b","))
        lines.append(f".flow {name} {commas}")
    for written in re.findall(r"^\w.* :- .*", task.program, re.M):
        rule = re.sub(r"\b_\b", lambda blank: f"any{blank.start()}", written)
        rule = re.sub(r"(\w+) != (\w+)", r":noteq(\1, \2)", rule)
        lines.append(re.sub(r"(\w+) < (\w+)", r":range(0, \1, \2)", rule))
    return "\n".join([*lines, ".list", ".quit", ""])


def datatoad(task: Task, command: str) -> Launch:
    return Launch(
        [command, str(saved(task, command, task.script or datatoad_script(task))), "-w"], r"^ *(?=\d+ (\w+) \[)(\d+)"
    )


ENGINES = {engine.__name__: engine for engine in (natterjack, souffle, datatoad, flowlog)}
