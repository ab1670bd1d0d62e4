//! Presets, inventories and resolutions, through the command line.

use serde_json::{Value, json};

use crate::support::{Json, Repo};

pub const PRESETS: &str = include_str!("../../docs/presets.example.yaml");
const PRESETS_FILE: &str = "../.config/git-delta/presets.yaml";
const RESOLVE: &str = "resolve --preset laptop --inventory ../inventory.json";

fn inventory(minutes_ago: i64) -> Value {
    let model =
        |id, cost, tags: &[&str]| json!({"id": id, "available": true, "costClass": cost, "capabilityTags": tags});
    let models = [
        model("big", "high", &["reasoning"]),
        model("mid", "medium", &["reasoning"]),
        model("other", "high", &[]),
        model("small", "low", &["fast"]),
    ];
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs().cast_signed();
    json!({"hostId": "my-host", "observedAt": now - minutes_ago * 60, "models": models})
}

fn equipped() -> Repo {
    let repo = Repo::new();
    repo.write(PRESETS_FILE, PRESETS);
    repo.write("../inventory.json", format!("{:#}", inventory(0)));
    repo
}

fn models(resolved: &Json) -> String {
    let seats = resolved["resolution"]["roles"].as_array().unwrap().iter();
    seats.map(|seat| format!("{}:{}", seat["modelId"], seat["source"]).replace('"', "")).collect::<Vec<_>>().join(" ")
}

#[test]
fn flags_pin_exclude_and_cap_and_each_fallback_says_why() {
    let repo = equipped();
    let resolve = |flags: &str| repo.delta(&format!("{RESOLVE} {flags}"));
    assert_eq!(models(&resolve("").ok()), "big:preset-preference mid:preset-preference other:preset-preference");
    let capped = resolve("--max-cost medium --pin builder=mid").ok();
    assert_eq!(models(&capped), "mid:availability-fallback mid:user-pin small:availability-fallback");
    capped.says("big has the cost class high, above the cap medium").says("The designer is a fallback");
    assert_eq!(
        models(&resolve("--max-cost low --max-cost designer=high --diversity evaluator=allow").ok()),
        "big:preset-preference small:availability-fallback small:availability-fallback"
    );

    let backtracked = resolve("--exclude evaluator=other --exclude evaluator=small --exclude evaluator=mid").ok();
    assert_eq!(models(&backtracked), "mid:availability-fallback mid:preset-preference big:availability-fallback");
    backtracked.says("big goes to the evaluator");
    resolve("--pin builder=big --max-cost builder=low").fails(1, "model_unavailable").says("a pin has no fallback");
    resolve("--pin builder=big --pin evaluator=big").fails(1, "model_unavailable").says("require");
}

#[test]
fn the_resolved_model_is_dispatched_and_the_attested_one_must_agree() {
    let repo = equipped();
    repo.ok("prepare US-7 --preset laptop --inventory ../inventory.json --pin designer=mid");
    assert_eq!(repo.ok("dispatch")["modelId"], "mid");
    repo.refused("attest --session d --model big", "host_attestation_invalid");
    repo.refused("attest --session d --host elsewhere", "host_attestation_invalid");
    assert_eq!(repo.ok("attest --session d")["hostId"], "my-host");
}

#[test]
fn a_peer_that_no_model_fits_is_skipped_with_the_reason() {
    let repo = equipped();
    repo.write(PRESETS_FILE, format!("{PRESETS}    peer: {{requiredTags: [rare]}}\n"));
    repo.ok("prepare US-7 --preset laptop --inventory ../inventory.json");
    let status = repo.ok("status");
    assert_eq!(status.at("/roles/2/status"), "skipped");
    assert!(status.at("/roles/2/reason").contains("lacks the required tag rare"));
}

#[test]
fn prepare_takes_either_form_that_resolve_prints() {
    for form in ["", "--json"] {
        let repo = equipped();
        repo.sh(&format!("git delta {RESOLVE} {form} > ../resolution.json"));
        repo.ok("prepare US-7 --profile verified --resolution ../resolution.json");
        assert_eq!(repo.ok("dispatch")["modelId"], "mid");
    }
}

#[test]
fn a_resolution_that_is_handed_in_is_checked_before_any_lease() {
    let repo = equipped();
    let good = repo.ok(RESOLVE)["resolution"].clone();
    for (pointer, value, words) in [
        ("/storyId", json!("US-8"), "storyId"),
        ("/qualityProfile", json!("verified"), "qualityProfile"),
        ("/presetSha256", json!("0".repeat(64)), "presetSha256"),
        ("/schema", json!("v0"), "resolution.json:2"),
        ("/roles/0/hostId", json!("elsewhere"), "roles[0].hostId"),
        ("/roles/1/role", json!("peer"), "has no builder"),
        ("/roles/1/modelId", Value::Null, "roles[1].modelId"),
        ("/roles/2/modelId", json!("mid"), "diversity"),
        ("/roles/2/roleInstanceId", good["roles"][0]["roleInstanceId"].clone(), "same roleInstanceId"),
    ] {
        let mut bad = good.clone();
        *bad.pointer_mut(pointer).unwrap() = value;
        repo.write("../resolution.json", format!("{bad:#}"));
        repo.refused("prepare US-7 --preset laptop --resolution ../resolution.json", "invalid_resolution").says(words);
    }
    assert_eq!(repo.ledger(), "");
}

#[test]
fn a_bad_file_is_refused_with_its_path_and_place() {
    let bomb: String = (1..30).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9))).collect();
    let (presets, stock, constraints) = (PRESETS_FILE, "../inventory.json", "../constraints.json");
    for (file, content, token, words) in [
        (presets, PRESETS.replace("id: laptop", "id: desk"), "invalid_preset", "no preset laptop"),
        (presets, PRESETS.replace("my-host ", "elsewhere "), "invalid_preset", "for the host elsewhere"),
        (presets, PRESETS.replace("diversity: require", "diversty: require"), "invalid_preset", "presets.yaml:17"),
        (presets, PRESETS.replace("[big, mid]", "[big, mid"), "invalid_preset", "presets.yaml:"),
        (presets, format!("a0: &a0 x\n{bomb}{PRESETS}"), "invalid_preset", "presets.yaml"),
        (presets, format!("deep: {}{}\n{PRESETS}", "[".repeat(70), "]".repeat(70)), "invalid_preset", "presets.yaml:1"),
        (stock, inventory(11).to_string(), "invalid_resolution", "the limit is 10m"),
        (stock, inventory(-2).to_string(), "invalid_resolution", "in the future"),
        (
            stock,
            inventory(0).to_string().replace("observedAt", "seen"),
            "invalid_resolution",
            "`observedAt` is missing",
        ),
        (stock, inventory(0).to_string().replace("\"mid\"", "\"big\""), "invalid_resolution", "repeats the id big"),
        (stock, "{\n\"models\": [}".into(), "invalid_resolution", "inventory.json:2"),
        (stock, "[".repeat(100_000), "invalid_resolution", "nested more than 64"),
        (stock, " ".repeat((1 << 20) + 1), "invalid_resolution", "limit of 1 MiB"),
        (
            constraints,
            "{\n\"prompt\": \"use the best\"}".into(),
            "invalid_resolution",
            "constraints.json:2: unknown field `prompt`",
        ),
    ] {
        let repo = equipped();
        repo.write(constraints, "{}");
        repo.write(file, content);
        repo.refused(
            "prepare US-7 --preset laptop --inventory ../inventory.json --constraints ../constraints.json",
            token,
        )
        .says(words);
        assert_eq!(repo.ledger(), "");
    }
}

#[test]
fn files_as_people_save_them_give_the_same_result() {
    let repo = equipped();
    let clean = models(&repo.ok(RESOLVE));
    let texts = [
        (PRESETS_FILE, PRESETS.replace("  ", "    ").replace("- id: laptop", "-   id: 'laptop'")),
        ("../inventory.json", format!("// now\n{:#}", inventory(1))),
    ];
    let forms: [fn(&str) -> Vec<u8>; 2] = [
        |text| format!("\u{feff}{text}").replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for form in forms {
        texts.iter().for_each(|(file, text)| repo.write(file, form(text)));
        assert_eq!(models(&repo.ok(RESOLVE)), clean);
    }
}

#[test]
fn the_variable_outranks_the_config_folder_which_outranks_rolls_file() {
    let repo = Repo::nowhere();
    repo.write("../inventory.json", inventory(0).to_string());
    repo.refused(RESOLVE, "invalid_preset").says(".config/git-delta/presets.yaml");
    for (file, builder) in [("../.roll/delta-team/presets.yaml", "small"), (PRESETS_FILE, "mid")] {
        repo.write(file, PRESETS.replace("[mid]", &format!("[{builder}]")));
        assert_eq!(repo.ok(RESOLVE).at("/resolution/roles/1/modelId"), builder);
    }
    repo.try_sh(&format!("GIT_DELTA_PRESETS=named.yaml git delta {RESOLVE} --json"))
        .fails(1, "invalid_preset")
        .says("named.yaml");
}
