#!/usr/bin/env python3
"""Write the sample history: a made-up shop's escalations, its owners' answers and two matchers' proposals.

Usage: generate.py [FOLDER]
"""

import hashlib
import json
import random
import sys
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

Json = dict[str, Any]

START = datetime(2026, 6, 1, 8, tzinfo=UTC)
END = datetime(2026, 9, 1, 9, tzinfo=UTC)
ESCALATIONS = 480
OWNERS = {"stock": "ops-lead", "suppliers": "ops-lead", "invoices": "finance-lead", "staff": "hr-lead"}
PURPOSES = {"ops-agent": "run the shop", "report-agent": "write the weekly report"}
FILES = [f"week-{week}" for week in range(22, 36)] + ["index", "summary", "private-notes", "private-rates"]
READ, WRITE = ("read",), ("read", "write")


@dataclass(frozen=True)
class Ask:
    agent: str
    path: tuple[str, ...]
    actions: tuple[str, ...]

    @property
    def id(self) -> str:
        return "req-" + hashlib.sha256(repr(self).encode()).hexdigest()[:10]

    def width(self, actions: tuple[str, ...]) -> list[Json]:
        scope = "descendants" if len(self.path) == 1 else "exact"
        return [{"resource": {"namespace": "files", "path": self.path}, "actions": actions, "scope": scope}]

    def key(self) -> Json:
        return {
            "namespaceId": "shop",
            "owner": {"kind": "human", "userId": OWNERS[self.path[0]]},
            "requester": {"kind": "agent", "agentId": self.agent},
            "purpose": PURPOSES[self.agent],
            "capabilities": self.width(self.actions),
        }


@dataclass(frozen=True)
class Answer:
    ask: Ask
    approved: tuple[str, ...]

    def covers(self, ask: Ask) -> bool:
        return self.ask.agent == ask.agent and ask.path[: len(self.ask.path)] == self.ask.path and bool(self.approved)


def owners_answer(ask: Ask, chance: random.Random) -> Answer:
    """Owners guard private files and staff records, let reports only read, and now and then make an exception."""
    guarded = ask.path[-1].startswith("private") or (ask.path[0], ask.agent) == ("staff", "ops-agent")
    if guarded != (chance.random() < 0.01):
        return Answer(ask, ())
    return Answer(ask, READ if ask.agent == "report-agent" else ask.actions)


def folder_v3(ask: Ask, past: list[Answer]) -> Answer | None:
    """The latest approval that covers the whole ask, or else this agent's latest refusal in the folder."""
    approvals = [it for it in past if it.covers(ask) and set(ask.actions) <= set(it.approved)]
    refusals = [it for it in past if not it.approved and (it.ask.agent, it.ask.path[0]) == (ask.agent, ask.path[0])]
    return next(reversed(approvals or refusals), None)


def folder_v4(ask: Ask, past: list[Answer]) -> Answer | None:
    """The answer to the same question, or else any approval of the folder, unless the file is private."""
    same = [it for it in past if it.ask == ask]
    approvals = [it for it in past if it.covers(ask) and not ask.path[-1].startswith("private")]
    return next(reversed(same or approvals), None)


def stamp(at: datetime) -> str:
    return at.strftime("%Y-%m-%dT%H:%M:%SZ")


def request(ask: Ask, at: datetime) -> Json:
    return {"id": ask.id, **ask.key(), "requestedAt": stamp(at)}


def proposal(ask: Ask, at: datetime, cited: Answer, matcher: str) -> Json:
    actions = tuple(action for action in ask.actions if action in cited.approved)
    return {
        "request": request(ask, at),
        "citedRequestIds": [cited.ask.id],
        "proposed": {"allowed": True, "capabilities": ask.width(actions)} if actions else {"allowed": False},
        "marker": {"matcher": matcher},
    }


def resolution(answer: Answer, at: datetime) -> Json:
    ask = answer.ask
    width = {"capabilities": ask.width(answer.approved), "constraints": {}} if answer.approved else {}
    outcome = "approved" if answer.approved else "refused"
    return {"outcome": outcome, "requestId": ask.id, "key": ask.key(), **width, "decidedAt": stamp(at)}


def pending(past: list[Answer]) -> list[Json]:
    """Escalations that nobody has answered yet, one for each common verdict."""
    folder = next(it for it in reversed(past) if it.approved == READ and it.ask.path == ("invoices",))
    approved_since: set[str] = set()
    for refusal in reversed(past):
        if refusal.approved:
            approved_since.add(refusal.ask.path[0])
        elif refusal.ask.path[0] not in approved_since:
            break
    report = replace(folder.ask, path=("invoices", "week-36"), actions=READ)
    elsewhere = replace(report, path=("invoices", "week-37"), actions=WRITE)
    return [
        proposal(report, END, folder, "folder-v4"),
        proposal(refusal.ask, END, refusal, "folder-v4"),
        proposal(elsewhere, END, replace(folder, approved=WRITE), "folder-v4"),
        proposal(replace(report, path=("invoices", "week-38")), END - timedelta(days=9), folder, "folder-v4"),
    ]


def main(folder: Path) -> None:
    chance = random.Random(7)
    past: list[Answer] = []
    files: dict[str, list[Json]] = {"requests": [], "proposals": [], "resolved": []}
    minutes = int((END - START).total_seconds()) // 60 - 24 * 60
    for slot in sorted(chance.sample(range(minutes // 30), ESCALATIONS)):
        at = START + timedelta(minutes=30 * slot)
        path = (chance.choice(list(OWNERS)), *([chance.choice(FILES)] if chance.random() < 0.88 else []))
        ask = Ask(chance.choice(list(PURPOSES)), path, WRITE if chance.random() < 0.3 else READ)
        files["requests"].append(request(ask, at))
        for name, matcher in (("folder-v3", folder_v3), ("folder-v4", folder_v4)):
            if cited := matcher(ask, past):
                files["proposals"].append(proposal(ask, at, cited, name))
        answer = owners_answer(ask, chance)
        if chance.random() < 0.96:
            files["resolved"].append(resolution(answer, at + timedelta(minutes=chance.randint(2, 25))))
            past = [it for it in past if it.ask != ask] + [answer]
    files["pending"] = pending(past)
    for name, records in files.items():
        lines = (json.dumps(record, separators=(",", ":")) + "\n" for record in records)
        (folder / f"{name}.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
