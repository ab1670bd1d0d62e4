//! Starts a team delivery. It takes the lease and starts no agent.

mod roles;

use std::path::{Path, PathBuf};

use super::{
    resolve::ModelOptions,
    start::{self, NewDelegation, Started},
};
use crate::{
    base::{Artifact, DelegationId, Digest, Error, Name, Oid, Result, Role, StoryId, Token, random},
    git::Repo,
    input,
    kernel::{Delegation, Fact},
    ledger::{Draft, Ledger, Place},
    os::RealPath,
    parse::{self, MAX_ARTIFACT_BYTES, MAX_ARTIFACTS},
    protocol::team::{Predecessor, Profile, Reference, Shape, Team, Topology, Trigger},
    review::base,
    view::Reply,
};

#[derive(clap::Args)]
pub struct Request {
    /// Any short name for the work, such as US-7
    #[arg(required_unless_present = "from")]
    story: Option<StoryId>,
    /// Which roles take part [default: designed]
    #[arg(long)]
    profile: Option<Profile>,
    /// What is wanted; it is stored in the ledger and given to every role
    #[arg(long, value_name = "FILE")]
    spec: Option<PathBuf>,
    /// A file or folder that the roles should read; it is not stored
    #[arg(long = "ref", value_name = "PATH")]
    references: Vec<PathBuf>,
    /// Have a peer advise before the evaluator
    #[arg(long)]
    peer: bool,
    /// Have the evaluator alone review commits that exist, such as main..HEAD
    #[arg(long, value_name = "RANGE", conflicts_with = "from")]
    review: Option<String>,
    #[command(flatten)]
    options: start::Options,
    /// What drives the delegation
    #[arg(long, default_value = "host-guided")]
    trigger: Trigger,
    /// How the roles are staffed [default: delta-team]
    #[arg(long)]
    topology: Option<Topology>,
    /// The machine-local preset that the models come from
    #[arg(long, value_name = "ID", help_heading = "Model resolution")]
    preset: Option<Name>,
    /// A resolution from `resolve`, or written by hand
    #[arg(long, value_name = "FILE", conflicts_with = "inventory", help_heading = "Model resolution")]
    resolution: Option<PathBuf>,
    /// Resolve now, from the models that the host offers
    #[arg(long, value_name = "FILE", requires = "preset", help_heading = "Model resolution")]
    inventory: Option<PathBuf>,
    #[command(flatten)]
    model_options: ModelOptions,
}

pub fn run(request: &Request) -> Result<Reply<Started>> {
    let here = Repo::discover()?;
    let predecessor = request.options.predecessor(&here)?;
    let earlier = predecessor.as_ref().and_then(|delegation| Some((delegation, delegation.team()?)));
    if predecessor.is_some() && earlier.is_none() {
        return Err(Error::usage("--from names no team delivery").hint("A plan run goes on with `plan start --from`."));
    }
    let story = request.story.clone().or(predecessor.as_ref().map(|delegation| delegation.story.clone()));
    let story = story.ok_or_else(|| Error::usage("name a story"))?;
    input::screen("the story's name", story.as_ref())?;

    let shape = request.shape(earlier.map(|(_, team)| team.shape))?;
    let has_peer = request.peer || earlier.is_some_and(|(_, team)| team.stages.contains(&Role::Peer));
    let mut stages = shape.quality_profile.stages(has_peer);
    let has_contract = earlier.is_some_and(|(delegation, team)| team.contract(delegation).is_some());
    stages.retain(|role| {
        !(*role == Role::Designer && has_contract) && (request.review.is_none() || *role > Role::Builder)
    });
    let range = request.review.as_deref().map(|range| base::range(&here, range, "--review")).transpose()?;
    let spec = request.spec.as_deref().map(read_spec).transpose()?;
    let credentials = match (&request.spec, &spec) {
        (Some(file), Some((_, bytes))) => request.options.screen(file, bytes)?,
        _ => Vec::new(),
    };

    let id = DelegationId::from_random(random()?);
    let chosen = roles::choose(request, &id, &story, shape, stages, predecessor.as_ref())?;
    let mut warnings = chosen.warnings;
    if spec.is_none() && request.references.is_empty() && predecessor.is_none() && range.is_none() {
        warnings.push("With no --spec, the roles learn nothing of the task but the story's name.".into());
    }
    let origin = here.root().ok().map(Path::to_owned);

    let new = NewDelegation { id, story, predecessor: predecessor.clone(), range, free: Vec::new(), credentials };
    let mut reply = request.options.start(here, new, |repo, capture, draft| {
        let mut team = Team {
            shape,
            stages: chosen.stages,
            spec: spec.map(|(path, bytes)| draft.attach(path, bytes)),
            references: references(&request.references, origin.as_deref(), repo.root()?)?,
            resolution: draft.attach("inputs/resolution.json", chosen.document),
            predecessor: None,
            remainder: None,
        };
        if let Some((from, old)) = earlier {
            take_over(&mut team, old, from, repo, capture.snapshot.head, draft)?;
        }
        let skipped = chosen.peer_skipped.map(|reason| Fact::RoleSkipped { role: Role::Peer, reason });
        Ok((Box::new(team), chosen.resolved.into_iter().map(Fact::RoleResolved).chain(skipped).collect()))
    })?;
    reply.warnings.extend(warnings);
    Ok(reply)
}

/// A successor has its predecessor's spec and references unless it was given its own, and the latest reports.
pub(super) fn take_over(
    team: &mut Team,
    old: &Team,
    from: &Delegation,
    repo: &Repo,
    head: Oid,
    draft: &mut Draft,
) -> Result<()> {
    let mut copy = |file: Option<&Artifact>| -> Result<_> {
        let Some(file) = file else { return Ok(None) };
        let bytes = Ledger::open(repo)?.artifact(&Place::of(from), file)?;
        Ok(Some(draft.attach(format!("inputs/{}", file.path.file_name()), bytes)))
    };
    if team.spec.is_none() {
        team.spec = copy(old.spec.as_ref())?;
    }
    if team.references.is_empty() {
        team.references = old.references.clone();
    }
    team.predecessor = Some(Predecessor {
        delegation_id: from.id.clone(),
        contract: copy(old.contract(from))?,
        evaluation: copy(old.last_evaluation(from))?,
        has_commits: head != from.first_head || old.predecessor.as_ref().is_some_and(|older| older.has_commits),
    });
    Ok(())
}

impl Request {
    fn shape(&self, inherited: Option<Shape>) -> Result<Shape> {
        let usual = match (self.topology, &self.review) {
            (Some(Topology::Solo), _) => Profile::Standard,
            (_, Some(_)) => Profile::Verified,
            _ => inherited.map_or(Profile::Designed, |shape| shape.quality_profile),
        };
        let quality_profile = self.profile.unwrap_or(usual);
        let inherited = inherited.filter(|shape| shape.quality_profile == quality_profile).map(|shape| shape.topology);
        let topology = self.topology.or(inherited).unwrap_or(Topology::DeltaTeam);
        let shape = Shape { trigger: self.trigger, topology, quality_profile }.check()?;
        if quality_profile == Profile::Standard && (self.peer || self.review.is_some()) {
            return Err(Error::usage("--peer and --review need an evaluator, and the standard profile has none")
                .hint("Use --profile verified."));
        }
        Ok(shape)
    }
}

/// Its place in the ledger, and its bytes.
fn read_spec(file: &Path) -> Result<(String, Vec<u8>)> {
    let bytes = input::read(file, MAX_ARTIFACT_BYTES, Token::InputUnreadable)?;
    if parse::decode(&bytes).trim().is_empty() {
        return Err(Error::new(Token::InputUnreadable, format!("{} is empty", file.display()))
            .hint("Say in it what is wanted."));
    }
    let is_plain = |kind: &&str| (1..=8).contains(&kind.len()) && kind.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let extension = file.extension().and_then(|kind| kind.to_str()).filter(is_plain).unwrap_or("md");
    Ok((format!("inputs/spec.{extension}"), bytes))
}

/// `origin` is the worktree that the paths were typed in, and `root` the one that the roles will see.
fn references(paths: &[PathBuf], origin: Option<&Path>, root: &Path) -> Result<Vec<Reference>> {
    if paths.len() > MAX_ARTIFACTS {
        return Err(Error::usage(format!("a turn may be given at most {MAX_ARTIFACTS} files"))
            .hint("Name their folder with one --ref."));
    }
    let reference = |given: &PathBuf| {
        let unreadable = |cause| {
            Error::new(Token::InputUnreadable, format!("--ref {}: {cause}", given.display())).hint("Check the path.")
        };
        let full = given.real_path().map_err(unreadable)?;
        let inside =
            origin.and_then(|origin| full.strip_prefix(origin).ok()).filter(|inside| root.join(inside).exists());
        let path = inside.unwrap_or(&full);
        let file = root.join(path);
        let bytes =
            file.is_file().then(|| input::read(&file, MAX_ARTIFACT_BYTES, Token::InputUnreadable)).transpose()?;
        Ok(Reference { path: path.display().to_string(), sha256: bytes.map(Digest::of) })
    };
    paths.iter().map(reference).collect()
}
