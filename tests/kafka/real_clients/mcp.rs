use serde_json::json;

use super::owner::Owner;
use super::the_owner_decides;
use super::user::User;
use crate::support::cluster::REQUESTED;
use crate::support::{Ran, project};

#[test]
fn the_mcp_client_reaches_the_filesystem_server_only_as_the_gate_allows() {
    let mut owner = Owner::new();
    let user = User::of(&owner);
    let server = project("tests/clients/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
    let server = format!("\"node\", {}, {}", json!(server), json!(user.home.path("project")));
    let settings = user.printed("Any MCP client:").replace("NAME", "docs").replace("\"SERVER\"", &server);
    the_owner_decides(&mut owner, &user, |file| {
        let call = json!({"name": "write_file", "arguments": {"path": file, "content": "Hello."}}).to_string();
        Ran::of(user.client("mcp_client.js", None).args([&settings, &call]), b"").ok().stdout
    });
    let asked = &owner.cluster.read(REQUESTED)[0]["capabilities"][0];
    assert_eq!((&asked["resource"]["namespace"], &asked["actions"]), (&json!("files"), &json!(["write"])));
}
