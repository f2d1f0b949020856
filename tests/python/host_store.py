"""Holds the grant store of examples/host.py to each limit of a grant."""

import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).parents[2] / "examples"))
from host import ANN, REPORTS, Call, GrantStore

AGENT, BO = {"kind": "agent", "agentId": "analyst"}, {"kind": "human", "userId": "bo"}
CALL = Call("shop", ANN, AGENT, "report", "read", "files", ["reports", "q3"])
START, END = datetime(2026, 10, 3, tzinfo=UTC), datetime(2026, 10, 4, tzinfo=UTC)
LIMITS = {"purposes": ["report"], "notBefore": "2026-10-03T00:00:00.000Z", "expiresAt": "2026-10-04T00:00:00.000Z"}
REVOKE = {"version": "1", "id": "revoke-1", "type": "grant.revoke", "grantId": "grant-1"}


def issue(capability=REPORTS[0], **limits):
    grant = {"id": "grant-1", "namespaceId": "shop", "issuer": ANN, "subject": AGENT}
    grant |= {"capabilities": [capability], "constraints": LIMITS | limits}
    return {"version": "1", "id": "issue-1", "type": "grant.issue", "grant": grant}


def after(*commands):
    store = GrantStore(":memory:")
    for command in commands:
        store.apply(command)
    return store


assert after(issue()).spend(CALL, START)
for change in [
    {"tenant": "bank"},
    {"owner": BO},
    {"agent": BO},
    {"purpose": "tidy up"},
    {"action": "write"},
    {"namespace": "mail"},
    {"path": []},
    {"path": ["reports-old"]},
    {"path": ["reports", "..", "payroll"]},
    {"path": ["reports", "../payroll"]},
]:
    assert not after(issue()).spend(replace(CALL, **change), START), change

assert not after(issue()).spend(CALL, START - timedelta(milliseconds=1))
assert not after(issue()).spend(CALL, END)

exact = after(issue(REPORTS[0] | {"scope": "exact", "actions": ["*"]}))
assert exact.spend(replace(CALL, action="write", path=["reports"]), START) and not exact.spend(CALL, START)
assert not after(issue(REPORTS[0] | {"resource": REPORTS[0]["resource"] | {"owner": BO}})).spend(CALL, START)

twice = after(issue(maxUses=2))
assert [twice.spend(CALL, START) for _ in range(3)] == [True, True, False]
assert not twice.apply(issue(maxUses=2)) and not twice.spend(CALL, START)

assert not after(issue(), REVOKE).spend(CALL, START)
assert not after(REVOKE, issue()).spend(CALL, START)
