// y = factor * x, plus a bias if there is one. It is written as a custom operator is.
#include "log/log.h"
#include "register/op_def_registry.h"
#include "scale_tiling.h"

namespace optiling {

static ge::graphStatus tile(gert::TilingContext *context) {
  const int64_t count = context->GetInputShape(0)->GetStorageShape().GetShapeSize();
  OP_CHECK_IF(count % 64, OP_LOGE(context, "%ld is no multiple of 64", count), return ge::GRAPH_FAILED);
  const auto platform = platform_ascendc::PlatformAscendC(context->GetPlatformInfo());
  const uint32_t blocks = std::min<uint32_t>(platform.GetCoreNumAiv(), MOST_BLOCKS);
  uint32_t bounds[BOUNDS] = {};
  for (uint32_t block = 0; block <= blocks; ++block) bounds[block] = count / blocks * block;
  ScaleTiling tiling;
  tiling.split.set_blocks(blocks);
  tiling.split.set_bounds(bounds);
  tiling.set_factor(*context->GetAttrs()->GetFloat(0));
  tiling.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
  context->GetRawTilingData()->SetDataSize(tiling.GetDataSize());
  context->SetBlockDim(blocks);
  context->SetTilingKey(context->GetOptionalInputShape(1) ? 2 : 1);
  return ge::GRAPH_SUCCESS;
}

}  // namespace optiling

namespace ops {

struct Scale : OpDef {
  explicit Scale(const char *name) : OpDef(name) {
    const std::vector<ge::DataType> types = {ge::DT_FLOAT16, ge::DT_FLOAT};
    Input("x").ParamType(REQUIRED).DataType(types).Format({ge::FORMAT_ND, ge::FORMAT_ND});
    Input("bias").ParamType(OPTIONAL).DataType(types);
    Output("y").DataType(types);
    Attr("factor").AttrType(OPTIONAL).Float(2);
    AICore().SetTiling(optiling::tile).AddConfig("ascend910b");
  }
};
OP_ADD(Scale);

}  // namespace ops
