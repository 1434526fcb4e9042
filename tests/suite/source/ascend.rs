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
