// A weighted sum of 8 elements from each of some tensors. It is written as CANN's own operators are.
#include "../op_kernel/total_tiling.h"
#include "register/op_impl_registry.h"
#include "util/math_util.h"

namespace optiling {

struct Card {
  uint32_t library_bytes;
};

static ge::graphStatus learn(gert::TilingParseContext *context) {
  const auto platform = platform_ascendc::PlatformAscendC(context->GetPlatformInfo());
  context->GetCompiledInfo<Card>()->library_bytes = platform.GetLibApiWorkSpaceSize();
  return ge::GRAPH_SUCCESS;
}

static ge::graphStatus tile(gert::TilingContext *context) {
  const auto *attributes = context->GetAttrs();
  const auto *weights = attributes->GetListInt(0);
  auto *tiling = context->GetTilingData<TotalTiling>();
  std::copy_n(weights->GetData(), weights->GetSize(), tiling->weights);
  tiling->first = Ops::Base::CeilAlign(*context->GetRequiredInputTensor(1)->GetData<int32_t>(), 8);
  const uint64_t type = context->GetDynamicInputDesc(0, 0)->GetDataType();
  const bool is_negated = strcmp(attributes->GetStr(1), "minus") == 0;
  ASCENDC_TPL_SEL_PARAM(context, type, context->GetIrInputInstanceInfo(0)->GetInstanceNum(), is_negated);
  context->GetWorkspaceSizes(1)[0] = context->GetCompileInfo<Card>()->library_bytes + *attributes->GetInt(2);
  return context->SetBlockDim(1);
}

IMPL_OP_OPTILING(Total).Tiling(tile).TilingParse<Card>(learn).TilingInputsDataDependency({1});

}  // namespace optiling

namespace ops {

struct Total : OpDef {
  explicit Total(const char *name) : OpDef(name) {
    Input("parts").ParamType(DYNAMIC).DataType({ge::DT_FLOAT, ge::DT_INT32});
    Input("first").DataTypeList({ge::DT_INT32});
    Output("y").DataType({ge::DT_FLOAT, ge::DT_INT32});
    Attr("weights").ListInt();
    Attr("sign").AttrType(OPTIONAL).String("plus");
    Attr("workspace_bytes").AttrType(OPTIONAL).Int(32);
    AICore().AddConfig("ascend910b");
  }
};
OP_ADD(Total);

}  // namespace ops
