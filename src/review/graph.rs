//! A range of commits as a graph in memory.

use std::collections::HashMap;

use crate::{
    base::{Oid, Result},
    git::Repo,
};

/// The commits of the range come first, parents before children. Their parents outside it, the boundary, follow.
pub struct Graph {
    pub ids: Vec<Oid>,
    /// For each commit of the range.
    pub parents: Vec<Vec<usize>>,
    nodes: HashMap<Oid, usize>,
}

impl Graph {
    pub fn of(repo: &Repo, commits: &[Oid]) -> Result<Self> {
        let mut graph =
            Self { ids: commits.to_vec(), parents: Vec::new(), nodes: commits.iter().copied().zip(0..).collect() };
        for commit in commits {
            let parents = repo.header(*commit)?.parents.into_iter().map(|parent| graph.add(parent)).collect();
            graph.parents.push(parents);
        }
        Ok(graph)
    }

    /// The node of `commit`, which is new unless the graph has it.
    fn add(&mut self, commit: Oid) -> usize {
        *self.nodes.entry(commit).or_insert_with(|| {
            self.ids.push(commit);
            self.ids.len() - 1
        })
    }

    pub fn place(&self, commit: Oid) -> Option<usize> {
        self.nodes.get(&commit).copied()
    }

    pub fn is_boundary(&self, node: usize) -> bool {
        node >= self.parents.len()
    }

    /// The newest commit of the boundary, where the range leaves its base.
    pub fn fork(&self, repo: &Repo) -> Result<Option<Oid>> {
        let mut newest = None;
        for &commit in &self.ids[self.parents.len()..] {
            if newest.map_or(Ok(true), |known| repo.is_ancestor(known, commit))? {
                newest = Some(commit);
            }
        }
        Ok(newest)
    }

    /// `node` and all that it leads to, nearest first.
    pub fn ancestry(&self, node: usize) -> Vec<usize> {
        let (mut found, mut seen, mut next) = (vec![node], vec![false; self.ids.len()], 0);
        while let Some(&node) = found.get(next) {
            let parents = self.parents.get(node).into_iter().flatten();
            found.extend(parents.filter(|parent| !std::mem::replace(&mut seen[**parent], true)));
            next += 1;
        }
        found
    }

    /// `start..end`, with the boundary that only `end` leads to.
    pub fn span(&self, start: Option<usize>, end: usize) -> Vec<usize> {
        let mut is_before = vec![false; self.ids.len()];
        for node in start.into_iter().flat_map(|start| self.ancestry(start)) {
            is_before[node] = true;
        }
        self.ancestry(end).into_iter().filter(|node| !is_before[*node]).collect()
    }
}
