(** Single operations and relative errors, in Flocq's formats.

    [fl x] is [x] rounded to binary64, to nearest with ties to even and with subnormals. A fused
    multiply-add is [fl (a * b + c)]. Numbers are real: the format has no largest number, and
    infinities, NaN and the sign of zero are outside the model, here and in the files beside
    this. *)

From Flocq Require Import Relative Plus_error.
From Tileproof.Fast Require Export Constants.

Notation fl := (nearest F64).

Definition u := / 9007199254740992.

(** More than a rounding loses to underflow. *)
Definition eta := loss F64.

Lemma roundoff_64 : roundoff F64 = u.
Proof. reflexivity. Qed.

Lemma eta_small : 0 <= eta <= 1e-60.
Proof.
  change eta with (bpow radix2 (-1022)). split; [apply bpow_ge_0 |].
  apply Rle_trans with (bpow radix2 (-200)); [now apply bpow_le | simpl; lra].
Qed.

(** Linear arithmetic, where sizes are bounded from above. *)
Ltac linear :=
  repeat match goal with H : Rabs _ <= _ |- _ => apply Rabs_le_inv in H end;
  try apply Rabs_le; pose proof eta_small; unfold u in *; lra.

Lemma nearest_near (t : format) x most : Rabs x <= most ->
  Rabs (nearest t x - x) <= roundoff t * most + loss t.
Proof.
  intros H. eapply Rle_trans; [apply rounds_error, nearest_rounds |].
  apply Rplus_le_compat_r, Rmult_le_compat_l; [sane t; lra | easy].
Qed.

Lemma fl_near x most : Rabs x <= most -> Rabs (fl x - x) <= u * most + eta.
Proof. exact (nearest_near F64 x most). Qed.

Lemma nearest_held t x : holds t (nearest t x).
Proof. apply generic_format_round; auto with typeclass_instances. Qed.

Lemma nearest_exact t x : holds t x -> nearest t x = x.
Proof. apply round_generic; auto with typeclass_instances. Qed.

Lemma nearest_zero t : nearest t 0 = 0.
Proof. apply nearest_exact, generic_format_0. Qed.

Lemma nearest_le t x y : x <= y -> nearest t x <= nearest t y.
Proof. apply round_le; auto with typeclass_instances. Qed.

Lemma integer_held t n : Rabs (IZR n) < bpow radix2 (precision t) -> holds t (IZR n).
Proof.
  intros H. apply generic_format_FLT.
  exists (Float radix2 n 0); [unfold F2R; simpl; ring | | now destruct t].
  apply lt_IZR. rewrite abs_IZR, IZR_Zpower by now destruct t. exact H.
Qed.

Lemma sum_rounds (t : format) x y : holds t x -> holds t y ->
  exists c, (factor (roundoff t) c /\ Rabs (c - 1) <= roundoff t) /\
    nearest t (x + y) = (x + y) * c.
Proof.
  intros Hx Hy.
  destruct (FLT_plus_error_N_ex radix2 (least_exponent t) (precision t) (fun n =>
    negb (Z.even n)) _ _ Hx Hy)
    as (e & He & E).
  exists (1 + e). split; [| exact E]. apply one_rounding. rewrite <- flocq_roundoff.
  now replace (1 + e - 1) with e by ring.
Qed.

(** Adding and then subtracting a large integer gives a nearest integer. *)
Lemma shift_rounds t n y :
  bpow radix2 (precision t - 1) <= y + IZR n < bpow radix2 (precision t) ->
  Rabs y + 1 < bpow radix2 (precision t) ->
  exists k, nearest t (nearest t (y + IZR n) - IZR n) = IZR k /\ Rabs (IZR k - y) <= / 2.
Proof.
  intros Hx Hy. set (x := y + IZR n) in *. exists (ZnearestE x - n)%Z.
  assert (E : nearest t x = IZR (ZnearestE x)).
  { unfold nearest, round, scaled_mantissa, cexp, F2R. rewrite (mag_unique_pos _ _ _ Hx).
    replace (exponents t (precision t)) with 0%Z by now destruct t. simpl. now rewrite !Rmult_1_r. }
  assert (H : Rabs (IZR (ZnearestE x - n) - y) <= / 2).
  { pose proof (Znearest_half (fun n => negb (Z.even n)) x) as H%Rabs_le_inv.
    rewrite minus_IZR. apply Rabs_le. unfold x in *. lra. }
  split; [| easy]. rewrite E, <- minus_IZR. apply nearest_exact, integer_held.
  pose proof (Rabs_triang_inv (IZR (ZnearestE x - n)) y). lra.
Qed.

(** * Relative errors *)

(** [v] is [x] within a factor of exp(l). *)
Definition within l x v := exists c, factor l c /\ v = x * c.

Lemma within_refl l x : 0 <= l -> within l x x.
Proof. exists 1. split; [now apply factor_one | ring]. Qed.

Lemma within_le l m x v : within l x v -> l <= m -> within m x v.
Proof. intros (c & H & E) L. exists c. eauto using factor_le. Qed.

Lemma within_sym l x v : within l x v -> within l v x.
Proof.
  intros (c & C & ->). exists (/ c).
  split; [now apply factor_inv | apply factor_pos in C; field; lra].
Qed.

Lemma within_trans l m x v w : within l x v -> within m v w -> within (l + m) x w.
Proof. intros (c & C & ->) (d & D & ->). exists (c * d). split; [now apply factor_mul | ring]. Qed.

Lemma within_mul l m x y v w : within l x v -> within m y w -> within (l + m) (x * y) (v * w).
Proof. intros (c & C & ->) (d & D & ->). exists (c * d). split; [now apply factor_mul | ring]. Qed.

Lemma within_div l m x y v w : within l x v -> within m y w -> within (l + m) (x / y) (v / w).
Proof.
  intros V (d & D & ->). apply within_mul; [easy |]. exists (/ d).
  split; [now apply factor_inv | apply Rinv_mult].
Qed.

Lemma within_plus l x y v w :
  0 <= x -> 0 <= y -> within l x v -> within l y w -> within l (x + y) (v + w).
Proof. intros X Y (c & C & ->) (d & D & ->). exact (factor_blend _ x y c d X Y C D). Qed.

Lemma within_relative e x v :
  Rabs (v - x) <= e * x -> 0 <= x -> 0 <= e <= 9e-4 -> within (1.001 * e) x v.
Proof.
  intros H X L. rewrite <- (Rabs_pos_eq x X) in H at 2.
  destruct (relative_as_factor e x v) as (c & C%factor_relative & E); try easy; [| lra].
  exists c. split; [| easy]. apply (factor_le _ _ _ C).
  pose proof (growth_at_most e _ L ltac:(lra)). pose proof (Rle_0_sqr e). unfold Rsqr in *. lra.
Qed.

Lemma within_error l x v :
  within l x v -> 0 <= x -> 0 <= l <= 9e-4 -> Rabs (v - x) <= 1.001 * l * x.
Proof.
  intros (c & C & ->) X L. replace (x * c - x) with ((c - 1) * x) by ring.
  apply abs_product; [| rewrite Rabs_pos_eq; lra].
  eapply Rle_trans; [apply (factor_growth _ _ C); lra |].
  eapply Rle_trans; [apply (growth_at_most l _ L) |]; lra.
Qed.

Lemma within_round (t : format) l x v : within l x v -> l <= 0.01 -> 2 * min_normal t <= x ->
  within (l + roundoff t) x (nearest t v).
Proof.
  sane t. intros V L X.
  apply (within_trans _ _ _ _ _ V), rounds_normal; [apply nearest_rounds | right].
  destruct V as (c & [C _]%(factor_range 0.01) & ->); [| lra].
  apply Rle_trans with (2 := Rle_abs _).
  apply (Rmult_le_compat_l x) in C; lra.
Qed.

Lemma within_exp x y d : Rabs (y - x) <= d -> within d (exp x) (exp y).
Proof. intros H%factor_exp. eexists. split; [exact H |]. rewrite <- exp_plus. f_equal. ring. Qed.

Lemma exp_moved x y d : Rabs (y - x) <= d -> d <= 1e-4 -> Rabs (exp y - exp x) <= 1.001 * d * exp x.
Proof.
  intros H Hd. pose proof (Rabs_pos (y - x)). pose proof (exp_pos x).
  apply within_error; [now apply within_exp | lra ..].
Qed.

Lemma relative_scaled h x e p :
  0 <= p -> Rabs (h - x) <= e * x -> Rabs (h * p - x * p) <= e * (x * p).
Proof.
  intros. rewrite <- Rmult_minus_distr_r, <- Rmult_assoc. apply abs_product; [easy |].
  rewrite Rabs_pos_eq; lra.
Qed.
