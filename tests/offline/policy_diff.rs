//! `precedent policy diff`. tests/core/policy_diff.rs holds it against the judgement itself.

use precedent::policy::{Policy, PolicyDiff};

use crate::generate::human;
use crate::support::records::ask;
use crate::support::signing::{Files, jwk, signed};
use crate::support::{check, gist, precedent, project};

fn loosened(old: &str, new: &str) -> Vec<String> {
    let [old, new] = [old, new].map(|text| Policy::parse(text).unwrap());
    PolicyDiff::between(Some(&old), Some(&new), false).loosened.iter().map(|it| it.example.to_string()).collect()
}

#[test]
fn budgets_that_together_cover_another_are_no_loosening() {
    let budget = |actions: &str, grants| {
        format!("[[budgets]]\non = {{ namespace = \"f\", actions = {actions} }}\ngrants = {grants}\nper = \"1d\"\n")
    };
    let ring = [r#"["a", "b"]"#, r#"["b", "c"]"#, r#"["a", "c"]"#].map(|actions| budget(actions, 300)).concat();
    assert_eq!(loosened(&budget(r#"["a", "b", "c"]"#, 599), &ring), [""; 0]);
    let found = loosened(&budget(r#"["a", "b", "c"]"#, 598), &ring);
    assert!(found[0].ends_with("after granting 299 × c f:/ and 299 × b f:/"), "{found:?}");
}

#[test]
fn under_signatures_adding_roles_lets_a_reviewer_answer_for_the_owner() {
    let files = Files::new();
    let roles = files.text(
        "roles.toml",
        r#"[roles.all]
        members = [{ kind = "agent", agentId = "ops-agent" }, { kind = "human", userId = "bo" }]
        may = [{ namespace = "files" }]
        may_approve = [{ namespace = "files" }]"#,
    );
    let diff =
        |trust| precedent(&["policy", "diff", "none", &roles, "--fail-on-loosening", "--json", "--trust", trust]);
    assert_eq!([diff("topic-acl").status, diff("signatures").status], [0, 1]);
    assert_eq!(diff("signatures").json()[0]["loosened"][0]["example"]["answeredBy"], human("bo"));

    let (answers, keys) = ([signed("bo", "bo", ask("docs").approved())], files.keys(&[jwk("bo", "bo")]));
    let judge = |more: &[&str]| {
        gist(&check(&[ask("docs").again()], &answers, &[&["--trust", "signatures", "--keys", &keys], more].concat())[0])
    };
    assert_eq!([judge(&[]), judge(&["--policy", &roles])], ["held approver_not_authorized", "allowed"]);
}

#[test]
fn the_command_gates_on_loosening_and_names_a_mistake() {
    let (files, sample) = (Files::new(), project("config/policy.toml").display().to_string());
    let text = std::fs::read_to_string(&sample).unwrap();
    let wider = files.text("wider.toml", text.replace(r#"path = ["cards"]"#, r#"path = ["cards", "numbers"]"#));
    let gate = |old: &str, new: &str| precedent(&["policy", "diff", old, new, "--fail-on-loosening"]);
    assert_eq!([gate(&sample, &sample).status, gate(&wider, &sample).status, gate(&sample, "none").status], [0, 0, 1]);
    let ran = gate(&sample, &wider);
    assert!(
        ran.status == 1 && ran.stdout.contains("[prohibitions] cancel,read orders:/cards may be granted"),
        "{ran:?}"
    );
    precedent(&["policy", "diff", &sample, &wider]).ok();

    let ran = gate(&sample, &files.text("broken.toml", "\n[adaptors]\n"));
    assert!(ran.status == 2 && ran.stderr.contains("broken.toml:2"), "{ran:?}");
}
