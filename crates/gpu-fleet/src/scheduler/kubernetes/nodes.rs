//! Reads `kubectl get nodes --output=json`.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::FleetError;
use crate::names;
use crate::remedy::{Advisor, Remedy};
use crate::scheduler::{GpuPlace, tells_products_apart};

#[derive(Deserialize)]
struct List {
    items: Vec<KubeNode>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct KubeNode {
    metadata: NodeMetadata,
    spec: NodeSpec,
    status: NodeStatus,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeMetadata {
    name: String,
    labels: ProductLabels,
}

/// The labels in which vendors' operators and clouds name a node's GPU. A node has dozens of other
/// labels, and keeping those would slow the reading of a large cluster.
#[derive(Default, Deserialize)]
struct ProductLabels {
    #[serde(rename = "nvidia.com/gpu.product")]
    nvidia: Option<String>,
    #[serde(rename = "amd.com/gpu.product-name")]
    amd: Option<String>,
    #[serde(rename = "beta.amd.com/gpu.product-name")]
    amd_beta: Option<String>,
    #[serde(rename = "gpu.intel.com/product")]
    intel: Option<String>,
    #[serde(rename = "cloud.google.com/gke-accelerator")]
    google: Option<String>,
    #[serde(rename = "k8s.amazonaws.com/accelerator")]
    amazon: Option<String>,
    #[serde(rename = "node.kubernetes.io/instance-type")]
    instance_type: Option<String>,
}

impl ProductLabels {
    /// A vendor's name for the card is more exact than a cloud's.
    fn most_exact(&self) -> Option<&String> {
        let Self { nvidia, amd, amd_beta, intel, google, amazon, instance_type } = self;
        [nvidia, amd, amd_beta, intel, google, amazon, instance_type].into_iter().flatten().next()
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeSpec {
    unschedulable: bool,
    taints: Vec<Taint>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Taint {
    key: String,
    value: String,
    effect: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeStatus {
    capacity: BTreeMap<String, String>,
    allocatable: BTreeMap<String, String>,
    conditions: Vec<KubeCondition>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct KubeCondition {
    #[serde(rename = "type")]
    pub kind: String,
    pub status: String,
    pub message: String,
}

pub(super) fn places(
    listing: &str,
    tolerated: &[String],
    advisor: Advisor,
) -> Result<Vec<GpuPlace>, FleetError> {
    let list: List = serde_json::from_str(listing).map_err(|error| {
        FleetError::scheduler(format!("kubectl's list of nodes is unreadable: {error}"))
    })?;
    let mut places = Vec::new();
    for node in &list.items {
        for resource in node.gpu_resources() {
            let defect = node.defect(resource);
            let obstacle = node.obstacle(tolerated, advisor);
            places.push(GpuPlace {
                node: node.metadata.name.clone(),
                resource: resource.into(),
                label: node.label(resource),
                taints: node.barring_taints().map(|taint| taint.key.clone()).collect(),
                is_broken: obstacle.is_none() && defect.is_some(),
                obstacle: obstacle.or(defect),
                ..GpuPlace::default()
            });
        }
    }
    Ok(places)
}

/// The same vendors have resources for network cards, and for parts of a GPU's memory or time.
fn is_gpu(resource: &str) -> bool {
    match resource.split_once('/') {
        Some(("nvidia.com", name)) => {
            matches!(name, "gpu" | "gpu.shared") || name.starts_with("mig-")
        }
        // A partition is named for its modes, as in `cpx_nps4`.
        Some(("amd.com", name)) => name == "gpu" || name.contains("px_nps"),
        Some(("gpu.intel.com", name)) => matches!(name, "i915" | "xe"),
        _ => false,
    }
}

impl KubeNode {
    /// A resource stays listed at 0 when its device plugin fails, and also when its cards are sliced.
    fn gpu_resources(&self) -> Vec<&str> {
        let listed = || self.status.capacity.iter().filter(|(name, _)| is_gpu(name));
        let mut resources: Vec<_> =
            listed().filter(|(_, count)| *count != "0").map(|(name, _)| name.as_str()).collect();
        if resources.is_empty() {
            let by_label = self.metadata.labels.nvidia.is_some().then_some("nvidia.com/gpu");
            resources.extend(listed().next().map(|(name, _)| name.as_str()).or(by_label));
        }
        resources
    }

    fn label(&self, resource: &str) -> Option<String> {
        let product = self.metadata.labels.most_exact()?;
        Some(format!("{resource} ({product})")).filter(|label| tells_products_apart(label))
    }

    fn defect(&self, resource: &str) -> Option<String> {
        let count = |counts: &BTreeMap<String, String>| {
            counts.get(resource).map_or("0", String::as_str).to_owned()
        };
        match (count(&self.status.allocatable), count(&self.status.capacity)) {
            (healthy, _) if healthy == "0" => {
                Some(format!("its device plugin offers no {resource}"))
            }
            (healthy, all) if healthy != all => {
                Some(format!("its device plugin finds only {healthy} of {all} {resource} healthy"))
            }
            _ => None,
        }
    }

    fn barring_taints(&self) -> impl Iterator<Item = &Taint> {
        self.spec.taints.iter().filter(|taint| taint.effect != "PreferNoSchedule")
    }

    fn obstacle(&self, tolerated: &[String], advisor: Advisor) -> Option<String> {
        if !names::is_plain(&self.metadata.name) {
            return Some("its name cannot be given to kubectl safely".into());
        }
        let ready = self.status.conditions.iter().find(|condition| condition.kind == "Ready");
        if let Some(ready) = ready.filter(|ready| ready.status != "True") {
            return Some(format!("not ready: {}", ready.message));
        }
        if self.spec.unschedulable {
            return Some("cordoned".into());
        }
        // Any other taint keeps a node for somebody, or keeps work off a faulty one.
        let only_marks_gpus = |taint: &Taint| is_gpu(&taint.key) || taint.value == "gpu";
        let is_barred = |taint: &&Taint| !only_marks_gpus(taint) && !tolerated.contains(&taint.key);
        if let Some(Taint { key, .. }) = self.barring_taints().find(is_barred) {
            let reason = format!("it has the taint {key}");
            return Some(advisor.advise(&reason, &Remedy::Tolerate(key.clone())));
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn node(resources: Value, spec: Value) -> Value {
        json!({
            "metadata": { "name": "k1", "labels": { "nvidia.com/gpu.product": "Tesla-T4" } },
            "spec": spec,
            "status": { "capacity": resources, "allocatable": resources },
        })
    }

    fn places_of(node: &Value, tolerated: &[String]) -> Vec<GpuPlace> {
        places(
            &json!({ "items": [node] }).to_string(),
            tolerated,
            Advisor(Some(|remedy| format!("{remedy:?}"))),
        )
        .unwrap()
    }

    #[test]
    fn each_resource_that_is_a_gpu_is_a_place() {
        let resources = json!({
            "cpu": "64", "nvidia.com/gpu": "0", "nvidia.com/hostdev": "8", "nvidia.com/gpumem": "9",
            "nvidia.com/mig-1g.10gb": "7", "amd.com/cpx_nps4": "8", "gpu.intel.com/xe": "1",
            "gpu.intel.com/millicores": "1k",
        });
        let places = places_of(&node(resources, json!({})), &[]);
        let resources: Vec<_> = places.iter().map(|place| place.resource.as_str()).collect();
        assert_eq!(resources, ["amd.com/cpx_nps4", "gpu.intel.com/xe", "nvidia.com/mig-1g.10gb"]);
        assert_eq!(places[2].label.as_deref(), Some("nvidia.com/mig-1g.10gb (Tesla-T4)"));
    }

    #[test]
    fn a_vendor_s_label_comes_before_a_cloud_s() {
        let mut node = node(json!({ "nvidia.com/gpu": "1" }), json!({}));
        let label = |node: &Value| places_of(node, &[]).remove(0).label;
        node["metadata"]["labels"] = json!({ "team": "ml" });
        assert_eq!(label(&node), None);
        for distribution in ["k3s", "rke2", "vsphere-vm.cpu-4.mem-8gb.os-ubuntu"] {
            node["metadata"]["labels"]["node.kubernetes.io/instance-type"] = distribution.into();
            assert_eq!(label(&node), None);
        }
        node["metadata"]["labels"]["node.kubernetes.io/instance-type"] = "g4dn.xlarge".into();
        assert_eq!(label(&node).unwrap(), "nvidia.com/gpu (g4dn.xlarge)");
        node["metadata"]["labels"]["nvidia.com/gpu.product"] = "Tesla-T4".into();
        assert_eq!(label(&node).unwrap(), "nvidia.com/gpu (Tesla-T4)");
    }

    #[test]
    fn only_a_taint_that_marks_gpus_is_tolerated_unasked() {
        let tainted = |key: &str, value: &str, tolerated: &[String]| {
            let taints = json!([{ "key": key, "value": value, "effect": "NoSchedule" }]);
            let node = node(json!({ "nvidia.com/gpu": "1" }), json!({ "taints": taints }));
            places_of(&node, tolerated).remove(0)
        };
        for (key, value) in [("nvidia.com/gpu", "present"), ("sku", "gpu")] {
            let place = tainted(key, value, &[]);
            assert_eq!((place.obstacle, place.taints), (None, vec![key.to_owned()]));
        }
        assert!(tainted("team", "ml", &[]).obstacle.unwrap().contains(r#"Tolerate("team")"#));
        assert_eq!(tainted("team", "ml", &["team".into()]).obstacle, None);
    }

    #[test]
    fn a_node_that_takes_no_pod_has_the_reason() {
        let mut node = node(json!({ "nvidia.com/gpu": "8" }), json!({}));
        let obstacle = |node: &Value| places_of(node, &[]).remove(0).obstacle.unwrap();
        node["status"]["allocatable"]["nvidia.com/gpu"] = "5".into();
        assert_eq!(obstacle(&node), "its device plugin finds only 5 of 8 nvidia.com/gpu healthy");
        for resources in [json!({ "nvidia.com/gpu": "0" }), json!({})] {
            node["status"] = json!({ "capacity": resources, "allocatable": resources });
            assert_eq!(obstacle(&node), "its device plugin offers no nvidia.com/gpu");
            assert!(places_of(&node, &[])[0].is_broken);
        }
        node["spec"]["unschedulable"] = true.into();
        assert_eq!(obstacle(&node), "cordoned");
        node["status"]["conditions"] =
            json!([{ "type": "Ready", "status": "Unknown", "message": "gone" }]);
        assert_eq!(obstacle(&node), "not ready: gone");
    }
}
