"""Makes a SCRAM user for each role in docs/reference/security.md, with exactly the ACLs that its table gives that role.

Usage: secure.py BROKERS PREFIX PASSWORD
"""

import re
import sys
from pathlib import Path

from confluent_kafka import admin

brokers, prefix, password = sys.argv[1:]
KINDS = {"topic": "TOPIC", "group": "GROUP", "transactional id": "TRANSACTIONAL_ID"}
ROW = rf"^\| `([a-z-]+)` \| ({'|'.join(KINDS)})s? (.+?) \| (.+?) \|"

rows = re.findall(ROW, (Path(__file__).parents[2] / "docs/reference/security.md").read_text(), re.MULTILINE)
acls = [
    admin.AclBinding(
        admin.ResourceType[KINDS[kind]],
        prefix + name.rstrip("*"),
        admin.ResourcePatternType.PREFIXED if name.endswith("*") else admin.ResourcePatternType.LITERAL,
        f"User:{role}",
        "*",
        admin.AclOperation[operation.replace("Configs", "_Configs").upper()],
        admin.AclPermissionType.ALLOW,
    )
    for role, kind, names, operations in rows
    for name in re.findall("`(.+?)`", names)
    for operation in operations.split(", ")
]
scram = admin.ScramCredentialInfo(admin.ScramMechanism.SCRAM_SHA_512, 4096)
users = [admin.UserScramCredentialUpsertion(role, scram, password.encode()) for role in {row[0] for row in rows}]

client = admin.AdminClient({"bootstrap.servers": brokers})
for results in client.create_acls(acls), client.alter_user_scram_credentials(users):
    for result in results.values():
        result.result()
