(** What the Rust returns at some points, against the proved formulas. [Agreement.v] says how near.

    Written by [proofs/bounds/src/samples], whose tests fail if this file is out of date. *)

From Tileproof.Bounds Require Import OperatorAgreement.

Goal in_levels F32 2 Tree 4096 < most_in_levels.
Proof. evaluate_operator. Qed.

Goal agrees (logarithm_bound F32 3 4096 (in_row_sum F32 2 Tree 4096) (-12.0)) 2.261971036675276e-5.
Proof. evaluate_operator. Qed.

Goal in_levels BF16 1.5 Tree 3 < most_in_levels.
Proof. evaluate_operator. Qed.

Goal agrees (logarithm_bound BF16 2 3 (in_row_sum BF16 1.5 Tree 3) 0.5) 1.1043970620481967e-1.
Proof. evaluate_operator. Qed.

Goal in_levels F16 2 Serial 5440 < most_in_levels.
Proof. evaluate_operator. Qed.

Goal agrees (logarithm_bound F16 7 5440 (in_row_sum F16 2 Serial 5440) 1.0) 1.6224277477299268e1.
Proof. evaluate_operator. Qed.

Goal most_in_levels <= in_levels F16 2 Serial 5448.
Proof. evaluate_operator. Qed.

Goal in_probability F32 3 (Rmin (in_row_sum F32 3 Tree 1000 + 0.0) (in_row_sum F32 3 Serial 1000)) 1 < 1.
Proof. evaluate_operator. Qed.

Goal agrees (probability_bound F32 3 (Rmin (in_row_sum F32 3 Tree 1000 + 0.0) (in_row_sum F32 3 Serial 1000)) 0.25 1) 4.9431620583771945e-6.
Proof. evaluate_operator. Qed.

Goal in_probability F32 2 (Rmin (in_row_sum F32 2 Tree 1000 + 1e-5) (in_row_sum F32 2 Serial 1000)) 200 < 1.
Proof. evaluate_operator. Qed.

Goal agrees (probability_bound F32 2 (Rmin (in_row_sum F32 2 Tree 1000 + 1e-5) (in_row_sum F32 2 Serial 1000)) 1e-33 200) 1.1151215981047898e-37.
Proof. evaluate_operator. Qed.

Goal in_probability F16 2 (Rmin (in_row_sum F16 2 Tree 100 + 1.0) (in_row_sum F16 2 Serial 100)) 12 < 1.
Proof. evaluate_operator. Qed.

Goal agrees (probability_bound F16 2 (Rmin (in_row_sum F16 2 Tree 100 + 1.0) (in_row_sum F16 2 Serial 100)) 0.0001 12) 5.902700017820955e-4.
Proof. evaluate_operator. Qed.

Goal in_probability F64 2 (Rmin (in_row_sum F64 2 Tree 100 + 0.0) (in_row_sum F64 2 Serial 100)) 800 < 1.
Proof. evaluate_operator. Qed.

Goal agrees (probability_bound F64 2 (Rmin (in_row_sum F64 2 Tree 100 + 0.0) (in_row_sum F64 2 Serial 100)) 1e-290 800) 2.597850557666508e-303.
Proof. evaluate_operator. Qed.

Goal in_probability BF16 2 (Rmin (in_row_sum BF16 2 Tree 2 + 0.5) (in_row_sum BF16 2 Serial 2)) 60 < 1.
Proof. evaluate_operator. Qed.

Goal agrees (probability_bound BF16 2 (Rmin (in_row_sum BF16 2 Tree 2 + 0.5) (in_row_sum BF16 2 Serial 2)) 1e-36 60) 5.462531700040164e-36.
Proof. evaluate_operator. Qed.

Goal 1 <= in_probability BF16 2 (Rmin (in_row_sum BF16 2 Tree 2 + 0.5) (in_row_sum BF16 2 Serial 2)) 82.
Proof. evaluate_operator. Qed.

Goal in_recomputed F32 2 Tree 4096 < 1.
Proof. evaluate_operator. Qed.

Goal agrees (recomputed_share F32 2 Tree 4096) 4.672945527332232e-5.
Proof. evaluate_operator. Qed.

Goal agrees (in_saved_term F32 2 3 Tree 4096 BF16 (-7.0) (-3)) 2.740082327956536e-2.
Proof. evaluate_operator. Qed.

Goal agrees (in_saved_sum F32 2 3 Tree 4096 (-7.0) (-4)) 6.614407294898047e-5.
Proof. evaluate_operator. Qed.

Goal agrees (gradient_underflow F32 2 Tree 4096 70) 2.9219452929780907e-34.
Proof. evaluate_operator. Qed.

Goal in_recomputed F32 3 Serial 1000 < 1.
Proof. evaluate_operator. Qed.

Goal agrees (recomputed_share F32 3 Serial 1000) 9.726039222522619e-4.
Proof. evaluate_operator. Qed.

Goal agrees (in_saved_term F32 3 2 Serial 1000 F16 0.0 (-3)) 8.943857399228318e-4.
Proof. evaluate_operator. Qed.

Goal agrees (in_saved_sum F32 3 2 Serial 1000 0.0 (-4)) 1.0716217116225571e-3.
Proof. evaluate_operator. Qed.

Goal agrees (gradient_underflow F32 3 Serial 1000 70) 7.389284387085199e-35.
Proof. evaluate_operator. Qed.

Goal in_recomputed F16 1.5 Tree 100 < 1.
Proof. evaluate_operator. Qed.

Goal agrees (recomputed_share F16 1.5 Tree 100) 2.12320541872951e-1.
Proof. evaluate_operator. Qed.

Goal agrees (in_saved_term F16 1.5 5 Tree 100 F32 2.5 (-3)) 2.76371857662298e-1.
Proof. evaluate_operator. Qed.

Goal agrees (in_saved_sum F16 1.5 5 Tree 100 2.5 (-4)) 3.235914747459149e-1.
Proof. evaluate_operator. Qed.

Goal agrees (gradient_underflow F16 1.5 Tree 100 70) 6.511487285545176e-2.
Proof. evaluate_operator. Qed.

Goal 1 <= in_recomputed F16 2 Serial 170.
Proof. evaluate_operator. Qed.

Goal (7168 + 4) * roundoff F32 < 1.
Proof. evaluate_operator. Qed.

Goal agrees (bounded_products F32 7168 50.0 0.25) 3.606107016791667e-4.
Proof. evaluate_operator. Qed.

Goal agrees (serial_products F32 7168 50.0) 2.1383366674841062e-2.
Proof. evaluate_operator. Qed.

Goal (7168 + 4) * roundoff F32 < 1.
Proof. evaluate_operator. Qed.

Goal agrees (bounded_products F32 7168 50.0 20.0) 8.553346669936426e-3.
Proof. evaluate_operator. Qed.

Goal agrees (serial_products F32 7168 50.0) 2.1383366674841062e-2.
Proof. evaluate_operator. Qed.

Goal (40 + 4) * roundoff BF16 < 1.
Proof. evaluate_operator. Qed.

Goal agrees (bounded_products BF16 40 1e-36 2e-36) 2.5354695672502408e-36.
Proof. evaluate_operator. Qed.

Goal agrees (serial_products BF16 40 1e-36) 2.5354695672502408e-36.
Proof. evaluate_operator. Qed.

Goal (2043 + 4) * roundoff F16 < 1.
Proof. evaluate_operator. Qed.

Goal agrees (bounded_products F16 2043 0.0001 0.0) 4.990276084126535e-1.
Proof. evaluate_operator. Qed.

Goal agrees (serial_products F16 2043 0.0001) 7.037234375102405e-1.
Proof. evaluate_operator. Qed.

Goal 1 <= (2044 + 4) * roundoff F16.
Proof. evaluate_operator. Qed.

Goal (28 + 1) * roundoff F16 < 1.
Proof. evaluate_operator. Qed.

Goal agrees (blocks_bound F32 28 300 900.0 40 (-0.5)) 2.972499501418914e-1.
Proof. evaluate_operator. Qed.

Goal (3 + 1) * roundoff F16 < 1.
Proof. evaluate_operator. Qed.

Goal agrees (blocks_bound F16 3 0.001 0.002 0.001 3.0) 3.354558433311007e-5.
Proof. evaluate_operator. Qed.

Goal (2046 + 1) * roundoff F16 < 1.
Proof. evaluate_operator. Qed.

Goal agrees (blocks_bound BF16 2046 5 (2046 * 5) 7 2.0) 2.0967747598261627e4.
Proof. evaluate_operator. Qed.

Goal 1 <= (2047 + 1) * roundoff F16.
Proof. evaluate_operator. Qed.

Goal agrees (requantised_bound F32 (-90.5)) 1.6182663950439853e-5.
Proof. evaluate_operator. Qed.

Goal agrees (requantised_bound BF16 (-90.5)) 1.802788844647748e0.
Proof. evaluate_operator. Qed.

Goal agrees (float_bias_bound F32 2 Identity 3.0 (-2.5)) 1.013279167253824e-6.
Proof. evaluate_operator. Qed.

Goal agrees (float_bias_bound F16 2 Relu (-0.0001) 0.0002) 6.085422897137799e-7.
Proof. evaluate_operator. Qed.

Goal agrees (float_bias_bound F32 3 Gelu (-3.0) 2.5) 3.8892086440833756e-6.
Proof. evaluate_operator. Qed.

Goal agrees (float_bias_bound F16 5 Silu 0.0001 0.0002) 1.6264373979618475e-5.
Proof. evaluate_operator. Qed.

Goal in_swiglu F32 3 3.0 < 1.
Proof. evaluate_operator. Qed.

Goal agrees (swiglu_bound F32 3 (-5.0) 3.0 (-2.0)) 7.301589177884302e-6.
Proof. evaluate_operator. Qed.

Goal in_swiglu BF16 1.5 (-2.0) < 1.
Proof. evaluate_operator. Qed.

Goal agrees (swiglu_bound BF16 1.5 (-0.3) (-2.0) 1.25) 5.757636637493031e-2.
Proof. evaluate_operator. Qed.

Goal in_swiglu F16 2 (-12.0) < 1.
Proof. evaluate_operator. Qed.

Goal agrees (swiglu_bound F16 2 0.01 (-12.0) (-3.0)) 1.3905233321838973e-2.
Proof. evaluate_operator. Qed.

Goal 1 <= in_swiglu BF16 2 (-40.0).
Proof. evaluate_operator. Qed.

Goal in_row_scale F32 3 3.03 < / 2.
Proof. evaluate_operator. Qed.

Goal agrees (row_value_bound F32 3 3.03 (-100.0) 0.02) 1.9518499923724344e0.
Proof. evaluate_operator. Qed.

Goal agrees (row_scale_bound F32 3 3.03) 2.362261610472093e-4.
Proof. evaluate_operator. Qed.

Goal in_row_scale F16 0.01 0.0102 < / 2.
Proof. evaluate_operator. Qed.

Goal agrees (row_value_bound F16 0.01 0.0102 3.0 0.00001) 2.2915163422801407e-1.
Proof. evaluate_operator. Qed.

Goal agrees (row_scale_bound F16 0.01 0.0102) 1.8511845746601789e-6.
Proof. evaluate_operator. Qed.

Goal / 2 <= in_row_scale BF16 3 4.5.
Proof. evaluate_operator. Qed.

Goal agrees (row_scale_bound BF16 3 4.5) 1.2373453319039069e-2.
Proof. evaluate_operator. Qed.
