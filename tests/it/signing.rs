//! Signed events.

use crate::support::Repo;

fn signing() -> Repo {
    let repo = Repo::new();
    repo.sh("for key in key other; do ssh-keygen -qt ed25519 -N '' -f ../$key; done
        echo \"tester@example.invalid $(cat ../key.pub)\" > ../signers
        git config gpg.format ssh && git config user.signingKey \"$HOME/key\" && git config delta.sign true
        git config gpg.ssh.allowedSignersFile \"$HOME/signers\"");
    repo
}

#[test]
fn signed_events_satisfy_git_and_verify() {
    let repo = signing();
    repo.deliver("one", "");
    assert_eq!(repo.sh("git log --format=%G? refs/delta/ledger | sort -u"), "G");
    repo.ok("verify main --require-signed");
    let checked = repo.ok("fsck --require-signed");
    assert_eq!(checked["signed"], checked["events"]);

    repo.sh("echo \"tester@example.invalid $(cat ../other.pub)\" > ../signers");
    repo.refused("verify main --require-signed", "signature_missing").says("does not trust");
    repo.ok("fsck").says("does not trust");
    repo.sh("git update-ref refs/delta/ledger $(git cat-file commit refs/delta/ledger | sed 's/^one: /two: /' | git hash-object -t commit -w --stdin)");
    repo.delta("fsck --repair").fails(3, "ledger_corrupt").says("not as it is now");
}

#[test]
fn a_later_signature_does_not_vouch_for_an_unsigned_review() {
    let repo = signing();
    repo.build("").sh("git config delta.sign false");
    repo.turn("true").ok();
    repo.sh("git config delta.sign true");
    repo.hand_off().ok();
    repo.ok("verify main --require-review");
    repo.refused("verify main --require-signed", "signature_missing").says("event 7").says("is not signed");
}

#[test]
fn a_range_cannot_bring_its_own_key() {
    for brings in ["cp ../signers trusted", "ln -s ../signers trusted"] {
        let repo = signing();
        repo.sh("git config gpg.ssh.allowedSignersFile trusted");
        repo.ok("prepare US-7 --profile verified");
        repo.turn(&format!("{brings} && git add trusted && git commit -qm key")).ok();
        repo.turn("true").ok();
        repo.hand_off().ok();
        assert_eq!(repo.sh("git log -1 --format=%G? refs/delta/ledger"), "G");
        repo.refused("verify main --require-signed", "signature_missing");
    }
    let repo = signing();
    repo.sh("git config gpg.ssh.allowedSignersFile trusted; cp ../signers trusted; git add trusted; git commit -qm key; git tag keyed");
    repo.deliver("one", "--base keyed");
    repo.ok("verify keyed --require-signed");
}

#[test]
fn a_key_that_is_missing_locked_or_silent_records_nothing_and_says_so() {
    let repo = signing();
    for damage in [
        "git config user.signingKey \"$HOME/gone\"",
        "ssh-keygen -qt ed25519 -N passphrase -f ../locked && git config user.signingKey \"$HOME/locked\"",
        "printf '#!/bin/sh\\nsleep 20\\n' > ../silent; chmod +x ../silent; git config gpg.ssh.program \"$HOME/silent\"
        git config delta.signTimeout 0.3",
    ] {
        repo.sh(damage);
        repo.delta("prepare US-7").fails(3, "signing_failed").says("delta.sign");
        assert_eq!(repo.ledger(), "");
    }
}

#[test]
fn gpg_signs_too() {
    let repo = Repo::new();
    repo.sh("gpg -q --batch --passphrase '' --quick-generate-key 'Tester <tester@example.invalid>' ed25519 2>/dev/null
        git config delta.sign true");
    repo.deliver("one", "");
    let verified = repo.delta("verify main --require-signed");
    repo.sh("gpgconf --kill all");
    verified.ok();
}
