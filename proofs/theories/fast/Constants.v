(** The exact values of the fast paths' coefficients and error bounds, as the Rust has them.

    Written by [reference/src/proved.rs], whose test fails if this file is out of date. *)

From Tileproof.Bounds Require Export Sum.

Definition TO_INTEGER : R := 6755399441055744.
Definition LOG2_E : R := 3248660424278399 / 2 ^ 51.
Definition LN_2_HIGH : R := 6243314768165359 / 2 ^ 53.
Definition LN_2_LOW : R := 7525737178955839 / 2 ^ 108.
Definition INVERSE_FACTORIALS : list R := [
  1;
  1;
  1 / 2 ^ 1;
  6004799503160661 / 2 ^ 55;
  6004799503160661 / 2 ^ 57;
  4803839602528529 / 2 ^ 59;
  6405119470038039 / 2 ^ 62;
  3660068268593165 / 2 ^ 64;
  3660068268593165 / 2 ^ 67;
  1626697008263629 / 2 ^ 69;
  1301357606610903 / 2 ^ 72;
  1892883791434041 / 2 ^ 76;
  630961263811347 / 2 ^ 78].
Definition DECAY_ERROR : R := 1 / 2 ^ 50.
Definition SQRT_2 : R := 6369051672525773 / 2 ^ 52.
Definition ATANH_SERIES : list R := [
  2;
  6004799503160661 / 2 ^ 53;
  3602879701896397 / 2 ^ 53;
  2573485501354569 / 2 ^ 53;
  2001599834386887 / 2 ^ 53;
  3275345183542179 / 2 ^ 54;
  1385722962267845 / 2 ^ 53;
  4803839602528529 / 2 ^ 55;
  4238682002231055 / 2 ^ 55;
  948126237341157 / 2 ^ 53].
Definition LOG_ERROR : R := 1 / 2 ^ 50.
Definition RANGE : R := 600.
Definition LEAST_SUM : R := 1 / 2 ^ 700.
Definition MAX_STEPS_ALONG : R := 1024.
Definition MAX_STEPS_ACROSS : R := 256.
Definition RUNNING_ERROR : R := 17 / 2 ^ 49.
Definition TOTAL_ERROR : R := 3 / 2 ^ 50.
Definition RADIUS_FIXED : R := 273 / 2 ^ 53.
Definition RADIUS_PER_SIZE : R := 5 / 2 ^ 52.
Definition SINGLE_TO_INTEGER : R := 12582936.
Definition SINGLE_LOG2_E : R := 12102203 / 2 ^ 23.
Definition SINGLE_LN_2 : R := 1453635 / 2 ^ 21.
Definition SINGLE_INVERSE_FACTORIALS : list R := [
  1;
  1;
  1 / 2 ^ 1;
  11184811 / 2 ^ 26;
  11184811 / 2 ^ 28;
  8947849 / 2 ^ 30;
  11930465 / 2 ^ 33].
Definition LIFT : R := 16777216.
Definition TAIL_ERROR_FIXED : R := 7 / 2 ^ 22.
Definition TAIL_ERROR_PER_EXPONENT : R := 7 / 2 ^ 24.
Definition PIVOT : R := 4.
Definition DENSITY_AT_ZERO : R := 7186705221432913 / 2 ^ 54.
Definition SINGLE_DENSITY_AT_ZERO : R := 6693141 / 2 ^ 24.
Definition MILLS : list R := [
  8526300668046479 / 2 ^ 54;
  857806763270419 / 2 ^ 51;
  2185168054877367 / 2 ^ 53;
  8422469227795221 / 2 ^ 56;
  681807882694881 / 2 ^ 54;
  2723841914432335 / 2 ^ 59;
  -5028058426370531 / 2 ^ 61;
  -2356484657120631 / 2 ^ 61;
  6165239878502813 / 2 ^ 66;
  2671278573911577 / 2 ^ 64;
  -1383712344258351 / 2 ^ 70;
  -405931328480829 / 2 ^ 64;
  7468741365892651 / 2 ^ 74;
  4345941653826405 / 2 ^ 70;
  -5987977203008025 / 2 ^ 74;
  -5786119209058881 / 2 ^ 73;
  7486283070649219 / 2 ^ 76;
  3130910369122051 / 2 ^ 75;
  -8239241543162361 / 2 ^ 79;
  -7410109360750043 / 2 ^ 80].
Definition SINGLE_MILLS : list R := [
  62037 / 2 ^ 17;
  12782313 / 2 ^ 25;
  4070205 / 2 ^ 24;
  7844241 / 2 ^ 26;
  10158707 / 2 ^ 28;
  10107539 / 2 ^ 31;
  -9336253 / 2 ^ 32;
  -4201143 / 2 ^ 32;
  10833523 / 2 ^ 37;
  13417573 / 2 ^ 37].
Definition TANH_SCALE : R := 7186705221432913 / 2 ^ 52.
Definition SINGLE_TANH_SCALE : R := 6693141 / 2 ^ 22.
Definition ESTIMATE_ERROR : R := 1 / 2 ^ 40.
Definition SMOOTH_ERROR_FIXED : R := 19 / 2 ^ 23.
Definition SMOOTH_ERROR_PER_EXPONENT : R := 17 / 2 ^ 24.
Definition LINEAR_ERROR : R := 5 / 2 ^ 24.
Definition GELU_FAR : R := 34.
Definition GELU_TANH_FAR : R := 20.
Definition FAST_GELU_FAR : R := 350.
Definition SILU_FAR : R := 600.
Definition GELU_SINGLE_FAR : R := 55 / 2 ^ 2.
Definition GELU_TANH_SINGLE_FAR : R := 21 / 2 ^ 1.
Definition FAST_GELU_SINGLE_FAR : R := 58.
Definition SILU_SINGLE_FAR : R := 100.
Definition STEP_HIGH : R := 6243314768165359 / 2 ^ 65.
Definition STEP_LOW : R := 7525737178955839 / 2 ^ 120.
Definition STEP_LAST : R := 1668365045630541 / 2 ^ 173.
Definition SIXTH_HIGH : R := 6004799503160661 / 2 ^ 55.
Definition SIXTH_LOW : R := 6004799503160661 / 2 ^ 109.
Definition EXP_TAIL : list R := [
  6004799503160661 / 2 ^ 57;
  4803839602528529 / 2 ^ 59;
  6405119470038039 / 2 ^ 62;
  3660068268593165 / 2 ^ 64].
Definition POWER_ERROR : R := 9 / 2 ^ 106.
Definition DOUBLE_DECAY_ERROR : R := 1 / 2 ^ 96.
Definition DOUBLE_LOG_ERROR : R := 1 / 2 ^ 94.
Definition TABLE_ERROR : R := 1 / 2 ^ 99.
Definition TABLE_START : R := 1 / 2 ^ 14.
Definition SHORT_TAIL : list R := [
  1 / 2 ^ 1;
  6004799503160661 / 2 ^ 55;
  6004799503160661 / 2 ^ 57;
  4803839602528529 / 2 ^ 59].
Definition SHORT_DECAY_ERROR : R := 1 / 2 ^ 78.
Definition SHORT_LOG_ERROR : R := 5 / 2 ^ 80.
Definition ROUNDING_ERROR : R := 1 / 2 ^ 53.
Definition DOUBLE_ROUNDING_ERROR : R := 1 / 2 ^ 103.
Definition SLACK : R := 4548635623644201 / 2 ^ 52.
Definition DROP_DISTANCE : R := 600.
Definition DROPPED_TERM : R := 1 / 2 ^ 864.
Definition IGNORE_DISTANCE : R := 800.
