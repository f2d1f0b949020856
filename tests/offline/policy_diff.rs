//! `precedent policy diff`. tests/core/policy_diff.rs holds it against the judgement itself.

use precedent::policy::{Policy, PolicyDiff};

use crate::generate::human;
use crate::support::records::ask;
use crate::support::signing::{Files, jwk, signed};
use crate::support::{check, gist, precedent, project};

fn loosened(old: &str, new: &str) -> Vec<String> {
    let [old, new] = [old, new].map(|text| Policy::parse(text).unwrap());
    PolicyDiff::between(Some(&old), Some(&new)).loosened.iter().map(|it| it.example.to_string()).collect()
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
fn adding_roles_lets_a_reviewer_answer_for_the_owner() {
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
    assert_eq!([diff("topic-acl").status, diff("signatures").status], [1, 1]);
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

/// Each team's role has its own folder, and one more role gives everyone the whole namespace to read.
fn teams(count: usize, actions: impl Fn(usize) -> &'static str) -> String {
    let members = |n| format!(r#"{{ kind = "agent", agentId = "a{n}" }}, {{ kind = "human", userId = "u{n}" }}"#);
    let role = |n| {
        let own = format!(r#"[{{ namespace = "files", path = ["t{n}"], actions = {} }}]"#, actions(n));
        format!("[roles.t{n}]\nmembers = [{}]\nmay = {own}\nmay_approve = {own}\n", members(n))
    };
    let (everyone, all) =
        ((0..count).map(members).collect::<Vec<_>>().join(", "), r#"[{ namespace = "files", actions = ["read"] }]"#);
    format!("[roles.all]\nmembers = [{everyone}]\nmay = {all}\nmay_approve = {all}\n")
        + &(0..count).map(role).collect::<String>()
}

#[test]
fn it_finds_the_one_change_among_thousands_of_roles() {
    let old = teams(3000, |_| r#"["write"]"#);
    let found = loosened(&old, &teams(3000, |n| if n == 1234 { r#"["write", "delete"]"# } else { r#"["write"]"# }));
    assert!(found.len() == 2, "one for `may`, and one for `may_approve`: {found:?}");
    assert!(found.iter().all(|it| it.starts_with("agent:a1234 asks to delete files:/t1234 ")), "{found:?}");
}

#[test]
fn a_first_policy_names_each_approver_once_and_not_at_every_path() {
    let first = Policy::parse(&teams(50, |_| r#"["write"]"#)).unwrap();
    let tightened = PolicyDiff::between(None, Some(&first)).tightened;
    let approvals = tightened.iter().filter(|it| it.permits.contains("may approve") && it.permits.contains("files:/"));
    assert_eq!(approvals.filter(|it| it.permits.contains("human:u7,")).count(), 1, "{tightened:?}");
}

#[test]
fn it_tells_apart_more_actions_than_one_capability_holds() {
    let policy = |last: usize| {
        let actions: Vec<_> = (100..=last).map(|n| format!("a{n}")).collect();
        let patterns = format!(
            r#"{{ namespace = "f", actions = ["a100"] }}, {{ namespace = "f", path = ["x"], actions = {:?} }}"#,
            &actions[40..]
        );
        format!(
            "[adapters]\nf = {:?}\n[purposes.p]\ndelegates = [{patterns}]",
            (100..200).map(|n| format!("a{n}")).collect::<Vec<_>>()
        )
    };
    let found = loosened(&policy(180), &policy(181));
    assert!(found.len() == 1 && found[0].contains("asks to a181 f:/x "), "{found:?}");
}

#[test]
fn it_reads_a_prohibitions_path_as_the_judgement_does() {
    for (delegated, prohibited) in [(r#"["HR"]"#, r#"["hr%2Fpay"]"#), (r#"["hr%2Fpay"]"#, r#"["hr", "pay", "q3"]"#)] {
        let new = format!("purposes.p.delegates = [{{ namespace = \"f\", path = {delegated} }}]\n");
        let old =
            format!("{new}prohibitions = [{{ name = \"no\", on = {{ namespace = \"f\", path = {prohibited} }} }}]");
        assert_eq!(loosened(&old, &new).len(), 1, "{old}");
    }
}
