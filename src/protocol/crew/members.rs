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
        let names = [self.spec.name.to_string(), self.spec.agent_name(delegation)];
        match live {
            Some(live)
                if self.session.is_none()
                    && !live.iter().any(|listed| names.iter().any(|name| name == listed.trim())) =>
            {
                Err(Error::new(
                    Token::AgentGone,
                    format!("the host does not list {}, and no id is attested for it", names[1]),
                )
                .hint(format!("Spawn a member with a new name and `--replaces {}`.", names[0])))
            }
            _ => Ok(()),
        }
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
            return refuse(
                Token::MemberExists,
                format!("{name} has been spawned already"),
                "`crew next` sends it another brief. A replacement takes a new name, with --replaces.",
            );
        }
        if ["lead", "actor", "supervisor"].contains(&role.as_str()) {
            return refuse(
                Token::RoleNotAllowed,
                format!("{} is a supervising role, and a crew has one supervisor", spec.role),
                "Give the member a working role, such as explorer or implementer.",
            );
        }
        if spec.mode == Mode::Fork && spec.reason.is_none() {
            return refuse(
                Token::Usage,
                "--mode fork gives the child your whole context, so it needs --reason".into(),
                "Say why a brief is not enough.",
            );
        }
        if role == "implementer" && spec.model.is_none() {
            let earlier = self.members.iter().find(|member| bare_role(&member.spec.role) == role);
            spec.model = earlier.and_then(|member| member.spec.model.clone());
            if spec.model.is_none() {
                return refuse(
                    Token::ModelRequired,
                    "the first implementer needs a model".into(),
                    "Give --model; later implementers inherit it.",
                );
            }
        }
        if let Some(model) = spec.model.as_ref().filter(|model| !self.models.is_empty() && !self.models.contains(model))
        {
            return refuse(
                Token::ModelNotAllowed,
                format!("{model} is not one of this crew's models: {}", text::list(&self.models)),
                "Give one of those.",
            );
        }
        if let Some(old) = spec.replaces.as_ref().map(|old| self.member(old)).transpose()? {
            spec.task = spec.task.or(old.spec.task.clone());
        }
        spec.task.iter().try_for_each(|task| self.task(task).map(drop))?;
        self.check_parent(&spec).map(|()| spec)
    }

    pub fn check_parent(&self, spec: &MemberSpec) -> Result<()> {
        let Some(parent) = spec.parent.as_ref().map(|parent| self.member(parent)?.require_active()).transpose()? else {
            return Ok(());
        };
        let parent = &parent.spec;
        if parent.parent.is_some() {
            let detail = format!("{} is itself a member's child, and members nest at most two deep", parent.name);
            return Err(
                Error::new(Token::DepthExceeded, detail).hint("Spawn it under that member's parent, or with none.")
            );
        }
        let is_unbounded = |spec: &MemberSpec| spec.isolation.is_some() && spec.scope.is_empty();
        if !is_unbounded(parent) && (is_unbounded(spec) || !scope::within(&spec.scope, &parent.scope)) {
            let detail = format!("{} could write what its parent {} may not", spec.name, parent.name);
            return Err(Error::new(Token::ScopeExceeded, detail)
                .hint("Narrow --allow, or have the owner widen the parent's scope."));
        }
        Ok(())
    }

    /// Two writers at work in one worktree must not share a path, unless one is the other's child.
    pub fn check_scope_is_free(&self, delegation: &Delegation, spec: &MemberSpec) -> Result<()> {
        let is_kin = |other: &MemberSpec| {
            [&spec.parent, &spec.replaces].contains(&&Some(other.name.clone()))
                || other.parent.as_ref() == Some(&spec.name)
                || other.name == spec.name
        };
        let others = self
            .running(delegation)
            .map(|(member, _)| &member.spec)
            .filter(|other| other.isolation.is_none() && !is_kin(other));
        match others.filter(|_| spec.isolation.is_none()).find(|other| scope::overlap(&other.scope, &spec.scope)) {
            None => Ok(()),
            Some(other) => Err(Error::new(
                Token::BuilderLeaseConflict,
                format!("{} is at work on {}", other.name, text::list(other.scope.iter().flatten())),
            )
            .with("holder", &other.name)
            .hint("Collect that member first, narrow --allow, or use --isolation worktree.")),
        }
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
        if spec.isolation.is_some() && spec.scope.is_empty() {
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
        match &member.spec.task {
            Some(task) if failures >= self.max_attempts => Err(Error::new(
                Token::FreshContextRequired,
                format!("{name} has failed {failures} rounds on task {task}"),
            )
            .hint(format!("Spawn a member with a new name, `--replaces {name}` and `--mode fresh`."))),
            _ => Ok(()),
        }
    }
}
