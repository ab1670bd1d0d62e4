//! Records a person's approval of some commits. It needs no agent and no open delegation.

use serde::Serialize;

use super::branch_range::default_base;
use crate::{
    base::{DelegationId, Error, Name, Oid, Result, Role, Token, text},
    engine::standalone::{self, Approval},
    git::Repo,
    input::Reason,
    kernel::NotableFiles,
    ledger::Ledger,
    policy::{Policy, Signers},
    protocol::standalone::{PersonsApproval, Standalone},
    review::{
        RangeChanges, base,
        person::{Person, PersonLabel},
    },
    view::Reply,
};

#[derive(clap::Args)]
pub struct Request {
    /// `BASE..HEAD`; `BASE` alone means `BASE..HEAD` [default: all that this branch adds]
    #[arg(value_name = "RANGE")]
    range: Option<String>,
    /// Why you approve; it is stored in the ledger
    #[arg(long, value_name = "TEXT")]
    reason: Reason,
}

/// An approval that is on record, and what it covers.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Approved {
    pub delegation_id: DelegationId,
    pub base: Oid,
    pub head: Oid,
    pub commits: Vec<Oid>,
    #[serde(flatten)]
    pub person: Person,
    #[serde(flatten)]
    pub notable: NotableFiles,
}

pub fn run(request: &Request) -> Result<Reply<Approved>> {
    let repo = Repo::discover()?;
    standalone::require_no_open_turn(Ledger::open(&repo)?)?;
    let Some(range) = request.range.clone().or(default_base(&repo)?) else {
        return Err(Error::usage("this branch has no base to compare with").hint("Give a range, such as HEAD~1..HEAD."));
    };
    let range = base::range(&repo, &range, "RANGE")?;
    let (policy, signers) = match Policy::at(&repo, range.base_tip) {
        Ok(Some(policy)) => (Some(policy.clone()), policy.signers(&repo)?),
        Ok(None) => (None, None),
        Err(fault) if fault.token == Token::PolicyInvalid => (None, Signers::of_broken_policy(&repo, range.base_tip)?),
        Err(fault) => return Err(fault),
    };

    let commits = repo.walk(&[range.head], &[range.merge_base])?;
    let declared =
        PersonsApproval { name: user_name(&repo)?, reason: request.reason.screened()?, commits: commits.clone() };
    let mut person =
        Person { name: declared.name.to_string(), label: PersonLabel::Declared, reason: declared.reason.clone() };
    let must_sign = signers.is_some() && repo.setting("user.signingKey").is_some();
    let (name, reason) = (declared.name.clone(), declared.reason.clone());
    let approval = Approval {
        protocol: Box::new(Standalone { approval: Some(declared) }),
        role: Role::Person,
        name,
        reason,
        range,
        must_sign,
    };
    let recorded = standalone::record_approval(&repo, approval)?;

    let mut warnings = Vec::from_iter(recorded.warning);
    warnings.extend(super::init::push_gate_warning(&repo));
    if let Some(Signers(signers)) = &signers {
        match repo.signer_among(recorded.commit, signers)? {
            Some(name) => (person.name, person.label) = (text::one_line(&name, 200), PersonLabel::Signed),
            None => warnings.push(
                "This approval will not count: no key of the policy's signers has signed it. Set gpg.format to ssh \
                 and user.signingKey to such a key, then approve again."
                    .into(),
            ),
        }
    }
    let changes = RangeChanges::between(&repo, range.merge_base, range.head)?;
    let approved = Approved {
        delegation_id: recorded.id,
        base: range.merge_base,
        head: range.head,
        commits,
        notable: changes.notable_under(policy.as_ref())?,
        person,
    };
    Ok(Reply { warnings, ..Reply::plain(approved) })
}

fn user_name(repo: &Repo) -> Result<Name> {
    repo.user_name().and_then(|name| name.parse().ok()).ok_or_else(|| {
        Error::usage("git does not know who you are").hint("Set user.name and user.email with `git config`.")
    })
}
