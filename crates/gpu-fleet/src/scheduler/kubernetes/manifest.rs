//! The Job that holds a GPU.

use std::path::Path;

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::scheduler::Submission;
use crate::{FleetError, Remedy};

pub(super) const CONTAINER: &str = "hwid";

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

/// Each node is a term of the pod's affinity, and a manifest is limited to about 1 MiB.
const MOST_NODES: usize = 1000;

/// The container ends when the job's script does, or after five minutes if that never starts. So the GPU
/// is freed soon even if the client has died. A shell that is process 1 ignores TERM unless it traps it.
const WAIT: &str = r#"trap 'exit 1' TERM; waited=0; until [ -e "$HWID_FLEET_DONE" ]; do sleep 1; waited=$((waited + 1)); [ $waited -lt 300 ] || [ -e "$HWID_FLEET_DONE.not-yet" ] || exit 1; done"#;

/// Goes before the job's script. GKE mounts NVIDIA's driver where only NVIDIA's own images look for it.
pub(super) const ON_ENTERING: &str = r#": >"$HWID_FLEET_DONE.not-yet"; export PATH="$PATH:/usr/local/nvidia/bin" LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}/usr/local/nvidia/lib64""#;

/// What the pods of all jobs have in common.
pub(super) fn pod(image: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": { "name": "hwid", "labels": { "app.kubernetes.io/name": "hwid" } },
        "spec": {
            "restartPolicy": "Never",
            "automountServiceAccountToken": false,
            "terminationGracePeriodSeconds": 2,
            "containers": [{
                "name": CONTAINER,
                "image": image,
                "command": ["sh", "-c", WAIT],
                "env": [
                    { "name": "HWID_FLEET_DONE", "value": "/tmp/hwid-fleet-done" },
                    // Without `graphics`, NVIDIA's containers have no Vulkan driver.
                    { "name": "NVIDIA_DRIVER_CAPABILITIES", "value": "compute,utility,graphics" },
                ],
            }],
        },
    })
}

/// Checks that a patched pod still has the parts that [`job`] fills in.
pub(super) fn read_patched(json: &str, patch: &Path) -> Result<Value, FleetError> {
    let pod: Value = serde_json::from_str(json).map_err(|error| FleetError::file(patch, error))?;
    let is_known =
        |key: &String| ["apiVersion", "kind", "metadata", "spec"].contains(&key.as_str());
    if let Some(key) =
        pod.as_object().into_iter().flat_map(|pod| pod.keys()).find(|key| !is_known(key))
    {
        return Err(FleetError::file(
            patch,
            format!("a pod has no `{key}`; put its settings under `spec`"),
        ));
    }
    let containers = pod["spec"]["containers"].as_array();
    let Some(own) = containers.into_iter().flatten().find(|each| each["name"] == CONTAINER) else {
        return Err(FleetError::file(
            patch,
            format!("the pod must keep its container `{CONTAINER}`"),
        ));
    };
    if containers.into_iter().flatten().any(|container| container["image"].is_null()) {
        return Err(FleetError::file(
            patch,
            format!("it adds a container with no image; the job's own is named `{CONTAINER}`"),
        ));
    }
    let affinity = &pod["spec"]["affinity"];
    if !affinity["nodeAffinity"][REQUIRED].is_null() || !pod["spec"]["nodeName"].is_null() {
        let error = FleetError::file(patch, "hwid chooses each pod's nodes itself");
        return Err(error.with_remedy(Remedy::SelectNodes));
    }
    let (resources, limits) = (&own["resources"], &own["resources"]["limits"]);
    let maps = [&pod["metadata"], resources, limits, affinity, &affinity["nodeAffinity"]];
    if !maps.iter().all(|map| map.is_object() || map.is_null()) {
        return Err(FleetError::file(
            patch,
            "`metadata`, `resources`, `limits` and `affinity` must be maps",
        ));
    }
    Ok(pod)
}

pub(super) fn job(pod: &Value, job: &Submission) -> Value {
    let (mut metadata, mut spec) = (pod["metadata"].clone(), pod["spec"].clone());
    if let Some(fields) = metadata.as_object_mut() {
        fields.retain(|key, _| key == "labels" || key == "annotations");
    }
    let places = &job.places[..job.places.len().min(MOST_NODES)];

    let containers = spec["containers"].as_array_mut().into_iter().flatten();
    for container in containers.filter(|container| container["name"] == CONTAINER) {
        container["resources"]["limits"][&places[0].resource] = 1.into();
    }
    let is_node = |name| json!({ "matchFields": [{ "key": "metadata.name", "operator": "In", "values": [name] }] });
    let terms: Vec<_> = places.iter().map(|place| is_node(&place.node)).collect();
    spec["affinity"]["nodeAffinity"][REQUIRED] = json!({ "nodeSelectorTerms": terms });

    let mut tolerations = spec["tolerations"].as_array().cloned().unwrap_or_default();
    let taints: BTreeSet<_> = places.iter().flat_map(|place| &place.taints).collect();
    tolerations.extend(taints.into_iter().map(|key| json!({ "key": key, "operator": "Exists" })));
    spec["tolerations"] = tolerations.into();
    // A pod's own deadline starts when a node takes it, which is before its image is pulled.
    let deadline = (job.queue_timeout + job.time_limit).as_secs();
    spec["activeDeadlineSeconds"] = deadline.into();

    let mut manifest = json!({
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": { "name": job.name, "labels": metadata["labels"] },
        "spec": {
            "backoffLimit": 0,
            "activeDeadlineSeconds": deadline,
            "ttlSecondsAfterFinished": 60,
            "template": { "metadata": metadata },
        },
    });
    // `json!` would copy the spec, which is most of the manifest.
    manifest["spec"]["template"]["spec"] = spec;
    manifest
}
