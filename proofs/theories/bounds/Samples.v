(** What the Rust returns at some points, against the proved formulas. [Agreement.v] says how near.

    Written by [proofs/bounds/src/samples], whose tests fail if this file is out of date. *)

From Tileproof.Bounds Require Import Agreement.

Goal ~ usable F16 0.499.
Proof. evaluate. Qed.

Goal usable F16 0.5.
Proof. evaluate. Qed.

Goal usable F16 16.
Proof. evaluate. Qed.

Goal ~ usable F16 16.01.
Proof. evaluate. Qed.

Goal is_covered F32 2 Tree 1.
Proof. evaluate. Qed.

Goal agrees (scan_bound F32 2 2 Tree 1 0.0) 3.5762788997383126e-7.
Proof. evaluate. Qed.

Goal is_covered F32 2 Tree 25.
Proof. evaluate. Qed.

Goal agrees (scan_bound F32 2 2 Tree 25 (-3.5)) 1.895263012898477e-5.
Proof. evaluate. Qed.

Goal is_covered F32 2 Tree 4096.
Proof. evaluate. Qed.

Goal agrees (scan_bound F32 2 3 Tree 4096 12.0) 6.620367138575269e-5.
Proof. evaluate. Qed.

Goal is_covered F32 2 Tree 4097.
Proof. evaluate. Qed.

Goal roughly_agrees (scan_bound F32 2 2 Tree 4097 1.0) 3.8347738529678104e-5.
Proof. evaluate. Qed.

Goal is_covered F32 2 Tree 9388609.
Proof. evaluate. Qed.

Goal roughly_agrees (scan_bound F32 2 2 Tree 9388609 0.0) 8.413492807322032e-5.
Proof. evaluate. Qed.

Goal is_covered F64 0.5 Tree 1099511627776.
Proof. evaluate. Qed.

Goal agrees (scan_bound F64 0.5 7 Tree 1099511627776 1000.0) 1.1078081249538494e-11.
Proof. evaluate. Qed.

Goal is_covered BF16 2 Tree 100.
Proof. evaluate. Qed.

Goal agrees (scan_bound BF16 2 1 Tree 100 2.0) 1.4807748034712946e0.
Proof. evaluate. Qed.

Goal is_covered F16 16 Serial 1000.
Proof. evaluate. Qed.

Goal agrees (scan_bound F16 16 3 Serial 1000 (-0.25)) 2.7965415342947157e1.
Proof. evaluate. Qed.

Goal is_covered F16 2 Serial 2047.
Proof. evaluate. Qed.

Goal agrees (scan_bound F16 2 2 Serial 2047 1.0) 2.993559530928428e4.
Proof. evaluate. Qed.

Goal ~ is_covered F16 2 Serial 2048.
Proof. evaluate. Qed.

Goal ~ is_covered F16 2 Serial 2049.
Proof. evaluate. Qed.

Goal is_covered F32 131072 Serial 2520.
Proof. evaluate. Qed.

Goal agrees (scan_bound F32 131072 9000 Serial 2520 1.0) 4.003589144791419e1.
Proof. evaluate. Qed.

Goal ~ is_covered F32 131072 Serial 2521.
Proof. evaluate. Qed.

Goal agrees (stable_bound F32 2 2 0 0 1 5.0) 4.701978817576369e-38.
Proof. evaluate. Qed.

Goal agrees (stable_bound F32 2 3 24 12 1000 (-7.0)) 8.108353969226508e-6.
Proof. evaluate. Qed.

Goal agrees (stable_bound F32 2 2 0 0 1152921504606846976 0.0) 6.251804049412883e-2.
Proof. evaluate. Qed.

Goal agrees (stable_bound F32 9000 131072 2000000 30 1048576 3.0) 3.878460541626825e-1.
Proof. evaluate. Qed.

Goal agrees (stable_bound F16 2 131072 40 20 4000 (-900.0)) 1.2965708374461832e-1.
Proof. evaluate. Qed.

Goal agrees (paper_bound F32 2 3 300 1 2000 (-60.0)) 4.950420885440636e-5.
Proof. evaluate. Qed.

Goal just_below (lowest_input F32 2) (-87.33653803931263).
Proof. evaluate. Qed.

Goal just_below 81.12191176115398 (highest_input F32 2 300 1 2000).
Proof. evaluate. Qed.

Goal lowest_input F32 2 <= (-87.33) /\ 81.12 <= highest_input F32 2 300 1 2000.
Proof. evaluate. Qed.

Goal agrees (paper_bound F32 9000 131072 100000 1 1048576 9.0) 1.4780816858435766e-1.
Proof. evaluate. Qed.

Goal just_below (lowest_input F32 9000) (-87.33546424180977).
Proof. evaluate. Qed.

Goal just_below 74.85174469156232 (highest_input F32 9000 100000 1 1048576).
Proof. evaluate. Qed.

Goal lowest_input F32 9000 <= (-87.33) /\ 74.85 <= highest_input F32 9000 100000 1 1048576.
Proof. evaluate. Qed.

Goal agrees (paper_bound F16 3 131072 12 1 100 (-8.0)) 1.374478775209168e-1.
Proof. evaluate. Qed.

Goal just_below (lowest_input F16 3) (-9.704059361056638).
Proof. evaluate. Qed.

Goal just_below 6.478800868435612 (highest_input F16 3 12 1 100).
Proof. evaluate. Qed.

Goal lowest_input F16 3 <= (-9.7) /\ 6.47 <= highest_input F16 3 12 1 100.
Proof. evaluate. Qed.

Goal agrees (epilogue_bound F32 2 Identity (-300) 0.01 1.25) 6.705523736370104e-7.
Proof. evaluate. Qed.

Goal epilogue_bound F32 2 Silu (0) 0.01 1.25 = 0.
Proof. evaluate. Qed.

Goal epilogue_bound F32 2 Relu (-300) 0.01 1.25 = 0.
Proof. evaluate. Qed.

Goal agrees (epilogue_bound BF16 2 Relu (300) 1e-9 1.25) 7.470119522021055e-9.
Proof. evaluate. Qed.

Goal agrees (epilogue_bound F32 3 Gelu (-3) 0.5 1.0) 8.627447231327705e-7.
Proof. evaluate. Qed.

Goal agrees (epilogue_bound F16 2 Gelu (3) 0.25 1.0) 5.892383775785802e-3.
Proof. evaluate. Qed.

Goal agrees (epilogue_bound F32 3 GeluTanh (-7) 0.25 1.25) 1.3596714085540105e-6.
Proof. evaluate. Qed.

Goal agrees (epilogue_bound BF16 1.5 GeluTanh (7) 0.125 1.25) 1.3254538809509359e-1.
Proof. evaluate. Qed.

Goal agrees (epilogue_bound F16 5 FastGelu (-7) 0.25 1.25) 1.7601978514353916e-3.
Proof. evaluate. Qed.

Goal agrees (epilogue_bound F64 2 FastGelu (-390) 1.0 1.0) 1.0697476065686111e-298.
Proof. evaluate. Qed.

Goal agrees (epilogue_bound BF16 1.5 Silu (7) 0.25 1.25) 1.5741349472332705e-1.
Proof. evaluate. Qed.

Goal agrees (epilogue_bound F32 2 Silu (-100) 1.0 1.0) 1.2148734138091874e-36.
Proof. evaluate. Qed.

Goal agrees (epilogue_bound F16 2 Identity (1000) 1e-5 30.0) 1.851990724914742e-3.
Proof. evaluate. Qed.

Goal agrees (epilogue_bound F16 2 Identity (1000) 30.0 1e-5) 1.851990724914742e-3.
Proof. evaluate. Qed.

Goal agrees (epilogue_bound F16 2 Identity (3) 1e-5 300.0) 6.691916004774031e-5.
Proof. evaluate. Qed.

Goal agrees (epilogue_bound F16 2 Identity (3) 300.0 1e-5) 6.691916004774031e-5.
Proof. evaluate. Qed.

Goal agrees (epilogue_bound F16 2 Identity (300) 0.000122 0.0001221) 1.1377417220954784e-5.
Proof. evaluate. Qed.

Goal agrees (epilogue_bound BF16 2 Identity (3) 1e-30 1e-20) 8.35978521538365e-38.
Proof. evaluate. Qed.

Goal agrees (ascend_bound 2 2 Identity false (16777216) 1e-7 1.0) 1.0000000596192002e-7.
Proof. evaluate. Qed.

Goal agrees (ascend_bound 2 2 Relu true (16777217) 1e-7 3.0) 9.000002145898563e-7.
Proof. evaluate. Qed.

Goal agrees (ascend_bound 2 3 Silu true (-7) 0.25 1.25) 2.3590067468572351e-7.
Proof. evaluate. Qed.

Goal agrees (ascend_bound 3 2 FastGelu false (7) 0.25 1.0) 1.2744858825642208e-6.
Proof. evaluate. Qed.

Goal agrees (ascend_bound 2 3 GeluTanh true (-20000000) 1e-7 1.25) 9.274127382842518e-8.
Proof. evaluate. Qed.

Goal agrees (ascend_bound 131072 9000 GeluTanh true (7) 0.25 1.25) 5.486864535934635e-2.
Proof. evaluate. Qed.

Goal agrees (ascend_bound 2 2 Silu true (5) 1e-40 1.25) 2.2305005538904457e-37.
Proof. evaluate. Qed.
