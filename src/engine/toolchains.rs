//! Where cargo and Python would mix up two checkouts of one project, and so pass a check on the wrong code.

use std::{ffi::OsString, fs, path::Path};

use crate::kernel::WorktreeNeeds;

/// Cargo goes by file times and by paths inside the project, so it takes one checkout's build for another's.
pub fn is_cargo_target(folder: &Path) -> bool {
    folder.join(".rustc_info.json").exists()
}

fn is_virtual_environment(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").exists()
}

/// What a command that runs at `root` needs in its environment, so that it writes in no other checkout.
pub fn variables(root: &Path, is_scratch: bool, needs: &WorktreeNeeds) -> Vec<(&'static str, OsString)> {
    let mut variables = Vec::new();
    // The user may have one target folder for all their checkouts.
    if is_scratch && (root.join("Cargo.toml").exists() || std::env::var_os("CARGO_TARGET_DIR").is_some()) {
        variables.extend(["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"].map(|name| (name, root.join("target").into())));
    }
    // `uv run` would install this checkout into the owner's environment.
    if needs.link.iter().map(|path| path.under(root)).any(|link| link.is_symlink() && is_virtual_environment(&link)) {
        variables.push(("UV_NO_SYNC", "1".into()));
    }
    variables
}

/// A warning for each copied or linked environment of the checkout at `root` that imports some checkout's own code.
pub fn editable_installs(root: &Path, needs: &WorktreeNeeds) -> Vec<String> {
    let children = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_editable = |package: &Path| {
        fs::read_to_string(package.join("direct_url.json"))
            .is_ok_and(|origin| origin.replace(' ', "").contains("\"editable\":true"))
    };
    let mut warnings = Vec::new();
    for path in needs.paths().filter(|path| is_virtual_environment(&path.under(root))) {
        // Windows has no folder for Python's version.
        let environment = path.under(root);
        let libraries = children(&environment.join("lib")).chain([environment.join("Lib")]);
        let mut packages = libraries.flat_map(|library| children(&library.join("site-packages")));
        if packages.any(|package| is_editable(&package)) {
            warnings.push(format!(
                "{path} has an editable install, which imports the first checkout's code in any other. Unless the check \
                 sets its own import path, use `setup` in the policy instead."
            ));
        }
    }
    warnings
}
