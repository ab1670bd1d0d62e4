//! Who may be spawned, and who may be sent what.

use super::{Crew, Member, Mode, Post, scope};
use crate::{
    base::{Error, Result, Token, text},
    protocol::{Delegation, MemberName, Name, Turn},
};

fn bare_role(role: &Name) -> String {
    role.as_ref().rsplit(':').next().unwrap_or_default().trim().to_lowercase()
}

impl Post {
    pub fn writes(&self) -> bool {
        self.isolation.is_some() || !self.scope.is_empty()
    }

    pub fn agent_name(&self, delegation: &Delegation) -> String {
        let scope = &delegation.story;
        if scope.as_ref().starts_with("run-") { self.name.to_string() } else { format!("{scope}-{}", self.name) }
    }
}

impl Member {
    /// What the host knows it by.
    pub fn address(&self, delegation: &Delegation) -> String {
        self.session.as_ref().map_or_else(|| self.post.agent_name(delegation), Name::to_string)
    }

    pub fn open_turn<'a>(&self, delegation: &'a Delegation) -> Option<&'a Turn> {
        delegation.turn(self.round.turn).filter(|turn| turn.is_open())
    }

    pub fn require_active(&self) -> Result<&Self> {
        let name = &self.post.name;
        let dismissed = || {
            Error::new(Token::MemberDismissed, format!("{name} was dismissed"))
                .hint(format!("Spawn a member with a new name and `--replaces {name}`."))
        };
        Some(self).filter(|member| !member.dismissed).ok_or_else(dismissed)
    }

    /// `live` is what the host lists. A member with an id can be resumed even if it is not listed.
    pub fn require_live(&self, delegation: &Delegation, live: Option<&[String]>) -> Result<()> {
        let names = [self.post.name.to_string(), self.post.agent_name(delegation)];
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
        self.members.iter().find(|member| member.post.name == *name).ok_or_else(unknown)
    }

    pub fn member_of(&self, turn: &Turn) -> Option<&Member> {
        self.member(turn.intent.member.as_ref()?).ok()
    }

    pub fn running<'a>(&'a self, delegation: &'a Delegation) -> impl Iterator<Item = (&'a Member, &'a Turn)> + Clone {
        self.members.iter().filter_map(|member| Some((member, member.open_turn(delegation)?)))
    }

    /// Checks a new member, and fills in the model that it inherits.
    pub fn admit_member(&self, mut post: Post) -> Result<Post> {
        let refuse = |token, detail: String, advice: &str| Err(Error::new(token, detail).hint(advice));
        let (name, role) = (&post.name, bare_role(&post.role));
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
                format!("{} is a supervising role, and a crew has one supervisor", post.role),
                "Give the member a working role, such as explorer or implementer.",
            );
        }
        if post.mode == Mode::Fork && post.reason.is_none() {
            return refuse(
                Token::Usage,
                "--mode fork gives the child your whole context, so it needs --reason".into(),
                "Say why a brief is not enough.",
            );
        }
        if role == "implementer" && post.model.is_none() {
            let earlier = self.members.iter().find(|member| bare_role(&member.post.role) == role);
            post.model = earlier.and_then(|member| member.post.model.clone());
            if post.model.is_none() {
                return refuse(
                    Token::ModelRequired,
                    "the first implementer needs a model".into(),
                    "Give --model; later implementers inherit it.",
                );
            }
        }
        if let Some(model) = post.model.as_ref().filter(|model| !self.models.is_empty() && !self.models.contains(model))
        {
            return refuse(
                Token::ModelNotAllowed,
                format!("{model} is not one of this crew's models: {}", text::list(&self.models)),
                "Give one of those.",
            );
        }
        if let Some(old) = post.replaces.as_ref().map(|old| self.member(old)).transpose()? {
            post.task = post.task.or(old.post.task.clone());
        }
        post.task.iter().try_for_each(|task| self.task(task).map(drop))?;
        self.check_parent(&post).map(|()| post)
    }

    pub fn check_parent(&self, post: &Post) -> Result<()> {
        let Some(parent) = post.parent.as_ref().map(|parent| self.member(parent)?.require_active()).transpose()? else {
            return Ok(());
        };
        let parent = &parent.post;
        if parent.parent.is_some() {
            let detail = format!("{} is itself a member's child, and members nest at most two deep", parent.name);
            return Err(
                Error::new(Token::DepthExceeded, detail).hint("Spawn it under that member's parent, or with none.")
            );
        }
        let is_unbounded = |post: &Post| post.isolation.is_some() && post.scope.is_empty();
        if !is_unbounded(parent) && (is_unbounded(post) || !scope::within(&post.scope, &parent.scope)) {
            let detail = format!("{} could write what its parent {} may not", post.name, parent.name);
            return Err(Error::new(Token::ScopeExceeded, detail)
                .hint("Narrow --allow, or have the owner widen the parent's scope."));
        }
        Ok(())
    }

    /// Two writers at work in one worktree must not share a path, unless one is the other's child.
    pub fn check_scope_is_free(&self, delegation: &Delegation, post: &Post) -> Result<()> {
        let is_kin = |other: &Post| {
            [&post.parent, &post.replaces].contains(&&Some(other.name.clone()))
                || other.parent.as_ref() == Some(&post.name)
                || other.name == post.name
        };
        let others = self
            .running(delegation)
            .map(|(member, _)| &member.post)
            .filter(|other| other.isolation.is_none() && !is_kin(other));
        match others.filter(|_| post.isolation.is_none()).find(|other| scope::overlap(&other.scope, &post.scope)) {
            None => Ok(()),
            Some(other) => Err(Error::new(
                Token::BuilderLeaseConflict,
                format!("{} is at work on {}", other.name, text::list(other.scope.iter().flatten())),
            )
            .with("holder", &other.name)
            .hint("Collect that member first, narrow --allow, or use --isolation worktree.")),
        }
    }

    pub fn check_attempts(&self, member: &Member) -> Result<()> {
        let (name, failures) = (&member.post.name, member.failures);
        match &member.post.task {
            Some(task) if failures >= self.max_attempts => Err(Error::new(
                Token::FreshContextRequired,
                format!("{name} has failed {failures} rounds on task {task}"),
            )
            .hint(format!("Spawn a member with a new name, `--replaces {name}` and `--mode fresh`."))),
            _ => Ok(()),
        }
    }
}
