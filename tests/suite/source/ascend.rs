//! Whole programs of Ascend C, through the command line.

use super::has_clang;
use crate::cli::Folder;

/// The two adds are ordered only by the compiler, as are the scalar store and the copy.
const PROGRAM: &str = r#"#include "kernel_operator.h"
#include "acl/acl.h"
using namespace AscendC;
struct Tiling { int count; };
template <class T> __global__ [aicore] void quadruple(GM_ADDR z, Tiling tiling, unsigned int) {
  TPipe pipe; TBuf<> tiles[2]; GlobalTensor<T> all;
  all.SetGlobalBuffer((__gm__ T *)z + tiling.count * GetBlockIdx());
  pipe.InitBuffer(tiles[GetBlockIdx() % 2], 32);
  auto tile = tiles[GetBlockIdx() % 2].template Get<T>();
  DataCopy(tile, all, tiling.count); PipeBarrier<PIPE_ALL>();
  Add(tile, tile, tile, tiling.count);
  Add(tile, tile, tile, tiling.count); PipeBarrier<PIPE_ALL>();
  tile.SetValue(0, 0);
  DataCopy(all, tile, tiling.count);
}
int main() {
  float host[16] = {1, 2}; void *z; aclrtStream stream;
  aclInit(nullptr); aclrtCreateStream(&stream); aclrtMalloc(&z, 64, ACL_MEM_MALLOC_HUGE_FIRST);
  aclrtMemcpy(z, 64, host, 64, ACL_MEMCPY_HOST_TO_DEVICE);
  quadruple<float><<<2, nullptr, stream>>>((uint8_t *)z, {8}, 0);
  aclrtSynchronizeStream(stream);
  aclrtMemcpy(host, 64, z, 64, ACL_MEMCPY_DEVICE_TO_HOST);
  return host[0] != 0 || host[1] != 8;
}"#;

#[test]
fn what_the_compiler_orders_is_an_assumption_or_with_no_auto_sync_a_race() {
    if !has_clang() {
        return;
    }
    let folder = Folder::new();
    folder.write("p.asc", PROGRAM);
    let assumptions = folder.json("check source p.asc --strict", 0)["assumptions"].to_string();
    for lines in ["p.asc:11 and p.asc:12", "p.asc:13 and p.asc:14"] {
        assert!(assumptions.contains(lines), "{assumptions}");
    }
    let json = folder.json("check source p.asc --auto-sync off", 1);
    let findings = json["findings"].as_array().unwrap();
    let firsts: Vec<_> = findings.iter().map(|finding| &finding["places"][0]["line"]).collect();
    assert_eq!(firsts, [11, 13], "{json:#}");
    assert!(findings.iter().all(|finding| finding["kind"] == "race"));
    assert!(findings[0]["message"].as_str().unwrap().contains("`tiles`"));
}

/// What stands at `ORDER` must make the store wait for the add.
const LOAD_ADD_STORE: &str = r#"#include "kernel_operator.h"
#include "acl/acl.h"
using namespace AscendC;
__global__ __aicore__ void increment(GM_ADDR z) {
  TPipe pipe; TBuf<> room; GlobalTensor<float> all;
  all.SetGlobalBuffer((__gm__ float *)z);
  pipe.InitBuffer(room, 32);
  auto tile = room.Get<float>();
  DataCopy(tile, all, 8);
  SetFlag<HardEvent::MTE2_V>(0); WaitFlag<HardEvent::MTE2_V>(0);
  Adds(tile, tile, 1.0f, 8);
  ORDER
  DataCopy(all, tile, 8);
}
int main() {
  float host[8] = {}; void *z; aclrtStream stream;
  aclInit(nullptr); aclrtCreateStream(&stream); aclrtMalloc(&z, 32, ACL_MEM_MALLOC_HUGE_FIRST);
  aclrtMemcpy(z, 32, host, 32, ACL_MEMCPY_HOST_TO_DEVICE);
  increment<<<1, nullptr, stream>>>((uint8_t *)z);
  aclrtSynchronizeStream(stream);
}"#;

#[test]
fn a_race_names_the_one_step_that_mends_it() {
    if !has_clang() {
        return;
    }
    let folder = Folder::new();
    let findings = |order: &str, status| {
        folder.write("p.asc", LOAD_ADD_STORE.replace("ORDER", order));
        folder.json("check source p.asc", status)["findings"].to_string()
    };
    let unordered = findings("", 1);
    assert!(unordered.contains("of `HardEvent::V_MTE3` before p.asc:13"), "{unordered}");
    assert!(!unordered.contains("HardEvent::MTE2_MTE3"), "{unordered}");
    let set = "SetFlag<HardEvent::V_MTE3>(0);";
    let unanswered = findings(set, 1);
    assert!(unanswered.contains("a set at p.asc:12 has no wait"), "{unanswered}");
    assert!(!unanswered.contains("HardEvent::"), "{unanswered}");
    assert_eq!(findings(&format!("{set} WaitFlag<HardEvent::V_MTE3>(0);"), 0), "[]");
}

#[test]
fn a_report_never_replaces_a_header() {
    let folder = Folder::new();
    folder.write("p.asc", PROGRAM);
    folder.write("tiling.h", "struct Tiling;");
    for flag in ["--html", "--sarif"] {
        folder.assert_refused(&format!("check source p.asc {flag} tiling.h"), &[flag, "a header"]);
    }
    let header = std::fs::read_to_string(folder.0.path().join("tiling.h")).unwrap();
    assert_eq!(header, "struct Tiling;");
}

#[test]
fn the_files_and_the_device_must_agree() {
    let folder = Folder::new();
    folder.write("p.asc", PROGRAM);
    folder.write("k.mlu", "");
    folder.assert_refused("check source p.asc --device mlu590", &["p.asc", "Ascend C"]);
    folder.assert_refused("check source k.mlu --device ascend910b3", &["k.mlu", "BANG C"]);
    folder.assert_refused("check source p.asc --device ascend910b3 --clusters 21", &["1 to 20"]);
    folder.assert_refused("check source p.asc --device gpu", &["mlu590", "ascend910b1"]);
}
