//! Who may be spawned, and who may be sent what.

use super::{Crew, Member, MemberSpec, Mode, scope};
use crate::{
    base::{Error, MemberName, Name, Result, Token, text},
    kernel::{CheckoutId, Delegation, Turn},
};

fn bare_role(role: &Name) -> String {
    role.as_ref().rsplit(':').next().unwrap_or_default().trim().to_lowercase()
}

impl MemberSpec {
    pub fn writes(&self) -> bool {
        self.isolation.is_some() || !self.scope.is_empty()
    }

    /// It may change anything in a worktree of its own.
    fn is_unbounded(&self) -> bool {
        self.isolation.is_some() && self.scope.is_empty()
    }

    pub fn checkout(&self) -> CheckoutId {
        if self.isolation.is_some() { CheckoutId::Linked(self.name.clone()) } else { CheckoutId::Main }
    }

    pub fn agent_name(&self, delegation: &Delegation) -> String {
        let scope = &delegation.story;
        if scope.as_ref().starts_with("run-") { self.name.to_string() } else { format!("{scope}-{}", self.name) }
    }
}

impl Member {
    /// What the host knows it by.
    pub fn address(&self, delegation: &Delegation) -> String {
        self.session.as_ref().map_or_else(|| self.spec.agent_name(delegation), Name::to_string)
    }

    pub fn open_turn<'a>(&self, delegation: &'a Delegation) -> Option<&'a Turn> {
        delegation.turn(self.round.turn).filter(|turn| turn.is_open())
    }

    pub fn require_active(&self) -> Result<&Self> {
        if !self.dismissed {
            return Ok(self);
        }
        let name = &self.spec.name;
        Err(Error::new(Token::MemberDismissed, format!("{name} was dismissed"))
            .hint(format!("Spawn a member with a new name and `--replaces {name}`.")))
    }

    /// A member that may write is never asked for a review.
    pub fn require_read_only(&self) -> Result<()> {
        if self.spec.writes() {
            let detail = format!("{} may write now, so it cannot be given its review again", self.spec.name);
            return Err(Error::new(Token::RoleNotAllowed, detail)
                .hint("Spawn a new member with --review. `crew next` gives this one other work."));
        }
        Ok(())
    }

    /// `live` is what the host lists. A member with an id can be resumed even if it is not listed.
    pub fn require_live(&self, delegation: &Delegation, live: Option<&[String]>) -> Result<()> {
        let (name, agent_name) = (&self.spec.name, self.spec.agent_name(delegation));
        let is_this_one = |listed: &String| [name.as_ref(), &agent_name].contains(&listed.trim());
        if self.session.is_some() || live.is_none_or(|live| live.iter().any(is_this_one)) {
            return Ok(());
        }
        Err(Error::new(Token::AgentGone, format!("the host does not list {agent_name}, and no id is attested for it"))
            .hint(format!("Spawn a member with a new name and `--replaces {name}`.")))
    }
}

impl Crew {
    pub fn member(&self, name: &MemberName) -> Result<&Member> {
        let unknown = || {
            Error::new(Token::MemberNotFound, format!("no member is called {name}"))
                .hint("`crew list` shows the members, and only `crew spawn` makes one.")
        };
        self.members.iter().find(|member| member.spec.name == *name).ok_or_else(unknown)
    }

    pub fn member_of(&self, turn: &Turn) -> Option<&Member> {
        self.member(turn.intent.member.as_ref()?).ok()
    }

    pub fn running<'a>(&'a self, delegation: &'a Delegation) -> impl Iterator<Item = (&'a Member, &'a Turn)> + Clone {
        self.members.iter().filter_map(|member| Some((member, member.open_turn(delegation)?)))
    }

    /// Checks a new member, and fills in the model that it inherits.
    pub fn admit_member(&self, mut spec: MemberSpec) -> Result<MemberSpec> {
        let refuse = |token, detail: String, advice: &str| Err(Error::new(token, detail).hint(advice));
        let (name, role) = (&spec.name, bare_role(&spec.role));
        if self.member(name).is_ok() {
            let advice = "`crew next` sends it another brief. A replacement takes a new name, with --replaces.";
            return refuse(Token::MemberExists, format!("{name} has been spawned already"), advice);
        }
        if ["lead", "actor", "supervisor"].contains(&role.as_str()) {
            let detail = format!("{} is a supervising role, and a crew has one supervisor", spec.role);
            let advice = "Give the member a working role, such as explorer or implementer.";
            return refuse(Token::RoleNotAllowed, detail, advice);
        }
        if spec.mode == Mode::Fork && spec.reason.is_none() {
            let detail = "--mode fork gives the child your whole context, so it needs --reason";
            return refuse(Token::Usage, detail.into(), "Say why a brief is not enough.");
        }
        if role == "implementer" && spec.model.is_none() {
            let earlier = self.members.iter().find(|member| bare_role(&member.spec.role) == role);
            spec.model = earlier.and_then(|member| member.spec.model.clone());
            if spec.model.is_none() {
                let advice = "Give --model; later implementers inherit it.";
                return refuse(Token::ModelRequired, "the first implementer needs a model".into(), advice);
            }
        }
        if let Some(model) = &spec.model
            && !self.models.is_empty()
            && !self.models.contains(model)
        {
            let detail = format!("{model} is not one of this crew's models: {}", text::list(&self.models));
            return refuse(Token::ModelNotAllowed, detail, "Give one of those.");
        }
        if let Some(old) = &spec.replaces {
            spec.task = spec.task.or(self.member(old)?.spec.task.clone());
        }
        if let Some(task) = &spec.task {
            self.task(task)?;
        }
        self.check_parent(&spec)?;
        Ok(spec)
    }

    fn check_parent(&self, spec: &MemberSpec) -> Result<()> {
        let Some(parent) = &spec.parent else { return Ok(()) };
        let parent = &self.member(parent)?.require_active()?.spec;
        if parent.parent.is_some() {
            let detail = format!("{} is itself a member's child, and members nest at most two deep", parent.name);
            let advice = "Spawn it under that member's parent, or with none.";
            return Err(Error::new(Token::DepthExceeded, detail).hint(advice));
        }

        if !parent.is_unbounded() && (spec.is_unbounded() || !scope::within(&spec.scope, &parent.scope)) {
            let detail = format!("{} could write what its parent {} may not", spec.name, parent.name);
            return Err(Error::new(Token::ScopeExceeded, detail)
                .hint("Narrow --allow, or have the owner widen the parent's scope."));
        }
        Ok(())
    }

    /// Two writers at work in one worktree must not share a path, unless one is the other's child.
    pub fn check_scope_is_free(&self, delegation: &Delegation, spec: &MemberSpec) -> Result<()> {
        let is_related = |other: &MemberSpec| {
            [&spec.parent, &spec.replaces].contains(&&Some(other.name.clone()))
                || other.parent.as_ref() == Some(&spec.name)
                || other.name == spec.name
        };
        let overlap = if self.ignores_case { scope::overlap_in_any_case } else { scope::overlap };
        for (Member { spec: other, .. }, _) in self.running(delegation) {
            let shares_worktree = spec.isolation.is_none() && other.isolation.is_none();
            if shares_worktree && !is_related(other) && overlap(&other.scope, &spec.scope) {
                let detail = format!("{} is at work on {}", other.name, text::list(other.scope.iter().flatten()));
                return Err(Error::new(Token::BuilderLeaseConflict, detail)
                    .with("holder", &other.name)
                    .hint("Collect that member first, narrow --allow, or use --isolation worktree."));
            }
        }
        Ok(())
    }

    /// The member that `rule widen` is about, as it would be afterwards.
    pub(super) fn widened(
        &self,
        delegation: &Delegation,
        named: Option<&MemberName>,
        allow: &[String],
    ) -> Result<MemberSpec> {
        let active: Vec<_> = self.members.iter().filter(|member| !member.dismissed).collect();
        let running: Vec<_> = self.running(delegation).map(|(member, _)| member).collect();
        let member = match (named, &running[..], &active[..]) {
            (Some(name), ..) => self.member(name)?.require_active()?,
            (None, [only], _) | (None, _, [only]) => only,
            _ => return Err(Error::usage("say whose scope to widen").hint("Add --member NAME.")),
        };
        let mut spec = member.spec.clone();
        if spec.is_unbounded() {
            return Err(Error::new(Token::NothingToRule, "that member's scope is its whole worktree already"));
        }
        if member.round.review.is_some() && member.open_turn(delegation).is_some() {
            let detail = format!("{} is reviewing, and a reviewer may not write", spec.name);
            return Err(Error::new(Token::RoleNotAllowed, detail).hint("Collect its review first."));
        }
        spec.scope.push(allow.to_vec());
        self.check_parent(&spec)?;
        self.check_scope_is_free(delegation, &spec)?;
        Ok(spec)
    }

    pub fn check_attempts(&self, member: &Member) -> Result<()> {
        let (name, failures) = (&member.spec.name, member.failures);
        if let Some(task) = &member.spec.task
            && failures >= self.max_attempts
        {
            let detail = format!("{name} has failed {failures} rounds on task {task}");
            let advice = format!("Spawn a member with a new name, `--replaces {name}` and `--mode fresh`.");
            return Err(Error::new(Token::FreshContextRequired, detail).hint(advice));
        }
        Ok(())
    }
}
