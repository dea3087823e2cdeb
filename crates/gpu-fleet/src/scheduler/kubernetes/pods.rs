//! Reads `kubectl get pods --output=json`, for the one pod of a job.

use serde::Deserialize;
use serde_json::Value;

use super::manifest::CONTAINER;
use super::nodes::KubeCondition;
use crate::FleetError;
use crate::job::Setback;
use crate::scheduler::NoLaunch;

/// A container that waits for one of these reasons would do so on every node.
const HOPELESS: [&str; 4] =
    ["ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "CreateContainerConfigError"];

pub(super) enum PodState {
    Missing,
    Waiting(String),
    Running { pod: String, node: String },
    Over(NoLaunch),
}

pub(super) fn state(listing: &str) -> Result<PodState, FleetError> {
    let list: Value = serde_json::from_str(listing).map_err(|error| {
        FleetError::scheduler(format!("kubectl's list of pods is unreadable: {error}"))
    })?;
    let pod = &list["items"][0];
    let Some(name) = pod["metadata"]["name"].as_str() else { return Ok(PodState::Missing) };
    let (status, node) = (&pod["status"], pod["spec"]["nodeName"].as_str().map(String::from));
    let over = |setback| PodState::Over(NoLaunch { setback, node: node.clone() });

    let mut containers = status["containerStatuses"].as_array().into_iter().flatten();
    let own = containers.find(|container| container["name"] == CONTAINER).unwrap_or(&Value::Null);
    let (waiting, terminated) = (&own["state"]["waiting"], &own["state"]["terminated"]);
    if terminated["reason"] == "StartError" {
        return Ok(over(Setback::NodeFault(format!(
            "its container does not start: {}",
            told(terminated)
        ))));
    }
    if matches!(status["phase"].as_str(), Some("Failed" | "Succeeded")) {
        let cause = if status["reason"].is_string() { status } else { terminated };
        return Ok(over(Setback::Interrupted(format!("its pod ended early: {}", told(cause)))));
    }
    if let (Some(node), true) = (&node, own["state"]["running"].is_object()) {
        return Ok(PodState::Running { pod: name.into(), node: node.clone() });
    }
    if let Some(reason) = waiting["reason"].as_str() {
        if HOPELESS.contains(&reason) {
            return Ok(over(Setback::Unreached(told(waiting))));
        }
        return Ok(PodState::Waiting(told(waiting)));
    }
    let conditions = Vec::<KubeCondition>::deserialize(&status["conditions"]).unwrap_or_default();
    let unscheduled =
        conditions.into_iter().find(|own| own.kind == "PodScheduled" && own.status != "True");
    Ok(PodState::Waiting(unscheduled.map_or("its pod is pending".into(), |own| own.message)))
}

/// `Reason: message`, or as much of that as there is.
fn told(state: &Value) -> String {
    let parts = ["reason", "message"].map(|key| state[key].as_str());
    parts.into_iter().flatten().collect::<Vec<_>>().join(": ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn summary(status: Value) -> String {
        let pod =
            json!({ "metadata": { "name": "p" }, "spec": { "nodeName": "k1" }, "status": status });
        match state(&json!({ "items": [pod] }).to_string()).unwrap() {
            PodState::Missing => "missing".into(),
            PodState::Waiting(reason) => format!("waiting: {reason}"),
            PodState::Running { pod, node } => format!("{pod} on {node}"),
            PodState::Over(NoLaunch { setback, .. }) => format!("{setback:?}"),
        }
    }

    fn with_container(state: Value) -> String {
        summary(json!({ "containerStatuses": [{ "name": "hwid", "state": state }] }))
    }

    #[test]
    fn a_pod_waits_runs_or_is_over_with_its_own_reason() {
        let no_room = json!([{ "type": "PodScheduled", "status": "False", "message": "no room" }]);
        assert_eq!(
            summary(json!({ "phase": "Pending", "conditions": no_room })),
            "waiting: no room"
        );
        assert_eq!(with_container(json!({ "running": {} })), "p on k1");
        assert_eq!(
            with_container(json!({ "waiting": { "reason": "ErrImagePull" } })),
            "waiting: ErrImagePull"
        );
        assert_eq!(
            with_container(
                json!({ "waiting": { "reason": "ImagePullBackOff", "message": "no such tag" } })
            ),
            r#"Unreached("ImagePullBackOff: no such tag")"#
        );
        assert_eq!(
            summary(json!({ "phase": "Failed", "reason": "UnexpectedAdmissionError" })),
            r#"Interrupted("its pod ended early: UnexpectedAdmissionError")"#
        );
        assert!(matches!(state(r#"{"items": []}"#), Ok(PodState::Missing)));
    }
}
