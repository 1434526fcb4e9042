(** [Powers::split] and [Powers::decay] of [arithmetic/exp.rs], in double-double.

    Every floating-point operation is modelled, with the Rust's constants. The index into the table
    and the power of two are read from the bits of [shifted], and are stated by their meaning. The
    table is a hypothesis, [is_table], which a Rust test checks at every entry. *)

From Coquelicot Require Import Coquelicot.
From Interval Require Import Tactic.
From Flocq Require Import Plus_error Mult_error.
From Tileproof.Fast Require Export DoubleErrors Exp Log.

Definition steps d := fl (fl (high d * (-4096 * LOG2_E) + TO_INTEGER) - TO_INTEGER).

Definition reduced d :=
  let k := steps d in
  let second := two_product k (- STEP_LOW) in
  let leading := two_sum (fl (k * - STEP_HIGH + - high d)) (fl (high second - low d)) in
  two_sum (high leading) (fl (low leading + fl (k * - STEP_LAST + low second))).

Definition sixth := Parts SIXTH_HIGH SIXTH_LOW.

Definition excess r :=
  let tail := plain (fl (high r * horner F64 EXP_TAIL (high r))) in
  add r (mul (mul r r) (add (plain (/ 2)) (mul r (add sixth tail)))).

Definition scaled d p := Parts (fl (high d * p)) (fl (low d * p)).

Definition table_power (table : Z -> Double.double) k :=
  scaled (table (k mod 4096)%Z) (bpow radix2 (k / 4096)).

Definition double_decay table d :=
  let power := table_power table (Zfloor (steps d)) in add power (mul power (excess (reduced d))).

(** 2^(k/4096). *)
Definition root k := exp (IZR k * ln 2 / 4096).

Definition is_table table := table 0%Z = plain 1 /\ forall i, (0 <= i < 4096)%Z ->
  is_double (table i) /\ Rabs (value (table i) - root i) <= POWER_ERROR * root i.

(** * The series *)

Definition excess_series x := x + x * x * (/ 2 + x * (value sixth + x * polynomial EXP_TAIL x)).

Lemma excess_truncation x :
  Rabs x <= 8.5e-5 -> Rabs (excess_series x - (exp x - 1)) <= 470 * u * u * Rabs x.
Proof.
  intros X. set (cs := 1 :: 1 :: / 2 :: value sixth :: EXP_TAIL).
  replace (_ - _) with (polynomial cs x - exp x - (polynomial cs 0 - exp 0))
    by (rewrite exp_0; unfold excess_series, cs; cbn [polynomial]; ring).
  replace (Rabs x) with (Rabs (x - 0)) by (f_equal; ring).
  apply (bounded_slope (fun x => polynomial cs x - exp x) (fun x => slope cs x - exp x) 8.5e-5);
    [| rewrite Rabs_R0; lra | easy].
  clear. intros x X. split.
  - apply (is_derive_minus (fun x => polynomial cs x) exp);
      [apply polynomial_derivative | apply is_derive_exp].
  - cbv [cs value sixth high low SIXTH_HIGH SIXTH_LOW EXP_TAIL u]. expand.
    interval with (i_taylor x, i_degree 8, i_prec 120).
Qed.

Lemma tail_about r : is_double r -> Rabs (value r) <= 8.5e-5 ->
  about 1 (plain (fl (high r * horner F64 EXP_TAIL (high r))))
    (value r * polynomial EXP_TAIL (value r)) 1e-5 9.75e10.
Proof.
  intros D X. pose proof (value_size r D) as S.
  assert (H : Rabs (high r) <= 8.51e-5) by (unfold u in S; lra).
  assert (L : Rabs (high r - value r) <= 8.51e-5 * u).
  { destruct D as (_ & _ & L%Rabs_le_inv). apply Rabs_le. unfold value, u in *. lra. }
  assert (P : Rabs (polynomial EXP_TAIL (value r)) <= 0.0417).
  { apply Rle_trans with (1 := polynomial_size _ _ _ X). clear. unfold EXP_TAIL. expand. interval. }
  assert (E : Rabs (horner F64 EXP_TAIL (high r) - polynomial EXP_TAIL (value r)) <= 0.042 * u).
  { eapply Rle_trans; [apply (horner_error F64 1e-60 _ _ _ 8.51e-5 (8.51e-5 * u));
      [apply eta_small | lra ..] |].
    clear. rewrite roundoff_64. unfold EXP_TAIL, u. expand. interval. }
  clear S. set (h := horner _ _ _) in *. set (p := polynomial _ _) in *. clearbody h p.
  pose proof (fl_near _ _ (abs_product _ h _ 0.042 H ltac:(linear))).
  pose proof (abs_product _ _ _ _ H E). pose proof (abs_product _ _ _ _ L P).
  pose proof (abs_product _ _ _ _ X P).
  split; [apply plain_is_double, nearest_held |]. rewrite plain_value. split; linear.
Qed.

Lemma sixth_about : about 1 sixth (value sixth) 0.1667 0 /\ 0.16 <= Rabs (value sixth).
Proof.
  split; [apply about_exactly; [repeat split |] |];
    cbv [value sixth high low SIXTH_HIGH SIXTH_LOW u];
    try (apply dyadic_held; [apply Rabs_lt; lra | reflexivity]); rewrite !Rabs_pos_eq; lra.
Qed.

Lemma excess_about s r : is_double r -> Rabs (value r) <= s <= 8.5e-5 -> eta <= 1e-35 * s ->
  about s (excess r) (exp (value r) - 1) 1.001 1200.
Proof.
  intros D X S. unfold excess. pose proof (tail_about r D ltac:(lra)) as T.
  set (tail := plain (fl _)) in *. clearbody tail. cbv zeta.
  pose proof (about_exactly s r 1 D ltac:(lra)) as Rs.
  pose proof (about_exactly 1 r 8.5e-5 D ltac:(lra)) as R1.
  pose proof (excess_truncation (value r) ltac:(lra)) as Cut. unfold excess_series in Cut.
  destruct sixth_about as [Sixth Large]. pose proof eta_small as Eta.
  set (c := value sixth + _) in *.
  assert (Q0 : about 1 (add sixth tail) c 0.167 9.8e10).
  { pose proof (about_size _ _ _ _ _ T).
    weaken (about_add _ _ _ _ _ _ _ _ _ Sixth T ltac:(apply keeps_larger; unfold u in *; lra)).
    easy. }
  clearbody c. clear T Sixth Large. set (q := add sixth tail) in *. clearbody q.
  assert (Q1 : about 1 (mul r q) (value r * c) 1.5e-5 8.4e6)
    by weaken (about_mul _ _ _ _ _ _ _ _ _ _ R1 Q0 ltac:(lra)).
  assert (Half : about 1 (plain (/ 2)) (/ 2) (/ 2) 0).
  { rewrite <- (plain_value (/ 2)) at 2. apply about_exactly; [| rewrite plain_value; linear].
    now apply plain_is_double, (generic_format_bpow radix2 _ (-1)). }
  assert (Q2 : about 1 (add (plain (/ 2)) (mul r q)) (/ 2 + value r * c) 0.501 8.41e6).
  { pose proof (about_size _ _ _ _ _ Q1).
    weaken (about_add _ _ _ _ _ _ _ _ _ Half Q1
      ltac:(apply keeps_larger; rewrite plain_value, (Rabs_pos_eq (/ 2)); unfold u in *; lra)). }
  clear Q0 Q1 Half. set (h := add (plain _) _) in *. set (y := / 2 + _) in *. clearbody h y.
  assert (Square : about s (mul r r) (value r * value r) 8.5e-5 0.002)
    by weaken (about_mul _ _ _ _ _ _ _ _ _ _ Rs R1 ltac:(lra)).
  assert (Q3 : about s (mul (mul r r) h) (value r * value r * y) 5e-5 720)
    by weaken (about_mul _ _ _ _ _ _ _ _ _ _ Square Q2 ltac:(lra)).
  destruct (about_add _ _ _ _ _ _ _ _ _ Rs Q3) as (Sum & Size & E).
  - apply keeps_larger. pose proof (Rabs_pos (value r)).
    pose proof (mul_size _ _ _ _ (proj1 Square) (proj1 Q2)
      (mul_size r r _ 8.5e-5 D D (Rle_refl _) ltac:(lra)) (about_size _ _ _ _ _ Q2)).
    unfold u in *. lra.
  - split; [easy |]. split; linear.
Qed.

(** * The reduction *)

Lemma steps_near d : 0 <= high d <= 610 ->
  exists k, steps d = IZR k /\ Rabs (IZR k - high d * (-4096 * LOG2_E)) <= / 2.
Proof.
  intros H. assert (Rabs (high d * (-4096 * LOG2_E)) <= 4e6) by (unfold LOG2_E; linear).
  apply (shift_rounds F64 6755399441055744); [simpl; linear | simpl; lra].
Qed.

(** Either k is zero, or both terms are multiples of 2^-66. *)
Lemma first_step_exact h k : holds F64 h -> 0 <= h <= 610 ->
  Rabs (IZR k - h * (-4096 * LOG2_E)) <= / 2 -> holds F64 (IZR k * - STEP_HIGH + - h).
Proof.
  intros H X K. destruct (Z_lt_le_dec k 0) as [N%Z.lt_le_pred%IZR_le | N].
  - destruct (ex_shift radix2 (exponents F64) h (-66) H) as [m M].
    { assert (-13 <= mag radix2 h)%Z; [| unfold cexp, exponents, FLT_exp; cbn [precision]; lia].
      apply mag_ge_bpow. rewrite Rabs_pos_eq by lra. unfold LOG2_E in K. simpl in N |- *. linear. }
    simpl bpow in M. unfold STEP_HIGH, LOG2_E in *.
    replace (_ + _) with (IZR (k * -12486629536330718 - m) / 2 ^ 66)
      by (rewrite minus_IZR, mult_IZR; lra).
    apply dyadic_held; [| reflexivity]. rewrite minus_IZR, mult_IZR. apply Rabs_lt; linear.
  - assert (k < 1)%Z by (apply lt_IZR; unfold LOG2_E in K; linear). replace k with 0%Z by lia.
    rewrite Rmult_0_l, Rplus_0_l. now apply generic_format_opp.
Qed.

Lemma reduced_near d l k : holds F64 (high d) -> 0 <= high d <= 610 -> Rabs (low d) <= l * u ->
  l <= 610 -> steps d = IZR k -> Rabs (IZR k - high d * (-4096 * LOG2_E)) <= / 2 ->
  is_double (reduced d) /\ Rabs (value (reduced d)) <= 8.47e-5 /\
  Rabs (value (reduced d) - (- value d - IZR k * ln 2 / 4096)) <=
    (l + 0.302 * high d + 0.01) * u * u.
Proof.
  intros H X L Most E K. unfold reduced. rewrite E. cbv zeta.
  rewrite (nearest_exact _ _ (first_step_exact _ k H X K)).
  pose proof (first_step_exact _ k H X K) as Held. clear E H.
  assert (A : Rabs (IZR k * - STEP_HIGH + - high d) <= 8.462e-5)
    by (unfold STEP_HIGH, LOG2_E in *; linear).
  assert (B : Rabs (IZR k * - STEP_LOW) <= (0.3015 * high d + 0.001) * u)
    by (unfold STEP_LOW, LOG2_E in *; linear).
  assert (C : Rabs (IZR k * - STEP_LAST) <= 1e-30) by (unfold STEP_LAST, LOG2_E in *; linear).
  assert (Parts : Rabs (IZR k * (ln 2 / 4096 - STEP_HIGH - STEP_LOW - STEP_LAST)) <= 4e6 * 1e-45).
  { apply abs_product; [unfold LOG2_E in K; linear |].
    clear. unfold STEP_HIGH, STEP_LOW, STEP_LAST. interval with (i_prec 160). }
  clear K. cbn [two_product high low].
  pose proof (fl_near _ 3e-14 (Rle_trans _ _ 3e-14 B ltac:(linear))) as F1.
  set (p := fl (IZR k * - STEP_LOW)) in *.
  pose proof (fl_near (IZR k * - STEP_LOW + - p) 1e-29 ltac:(linear)) as F2.
  set (e := fl (_ + - p)) in *.
  pose proof (fl_near (IZR k * - STEP_LAST + e) 1e-28 ltac:(linear)) as F3.
  pose proof (fl_near (p - low d) ((l + 0.302 * high d + 0.002) * u) ltac:(linear)) as F4.
  destruct (two_sum_exact _ (fl (p - low d)) Held (nearest_held _ _)) as (V & Hs & He & _).
  pose proof (fl_near (IZR k * - STEP_HIGH + - high d + fl (p - low d)) 1e-4 ltac:(linear)) as F5.
  change (fl (_ + fl (p - low d)))
    with (high (two_sum (IZR k * - STEP_HIGH + - high d) (fl (p - low d)))) in F5.
  destruct (two_sum _ (fl (p - low d))) as [s t]. unfold value in V. cbn [high low] in *.
  set (last := fl (_ + e)) in *. pose proof (fl_near (t + last) (2e-4 * u) ltac:(linear)).
  destruct (two_sum_exact s (fl (t + last)) Hs (nearest_held _ _)) as [-> D].
  split; [easy |]. unfold value. split; linear.
Qed.

(** * The table *)

Lemma table_power_about table k : is_table table -> (-3700000 <= k)%Z ->
  eta <= 1e-35 * root k -> about (root k) (table_power table k) (root k) 1 11.01.
Proof.
  intros [_ T] K S. pose proof (Z.mod_pos_bound k 4096 eq_refl) as I.
  destruct (T _ I) as [(H & _ & L) E]. unfold table_power, scaled, POWER_ERROR in *.
  assert (N : (-904 <= k / 4096)%Z) by (apply Z.div_le_lower_bound; lia).
  assert (Split : root k = root (k mod 4096) * bpow radix2 (k / 4096)).
  { unfold root. rewrite bpow_exp, <- exp_plus. f_equal. rewrite (Z.div_mod k 4096) at 1 by easy.
    rewrite plus_IZR, mult_IZR. simpl IZR. field. }
  assert (One : 1 <= root (k mod 4096)).
  { apply Rle_trans with (2 := exp_tangent _). destruct I as [I%IZR_le _]. pose proof ln_lt_2.
    nra. }
  destruct (table _) as [h l]. set (n := (k / 4096)%Z) in *. unfold value in E. cbn [high low] in *.
  assert (Large : / 2 <= Rabs h).
  { pose proof (abs_between h). apply Rabs_le_inv in E, L. unfold u in *. lra. }
  assert (Exact : forall x e, holds F64 x -> / 2 <= Rabs x -> (-1000 <= e)%Z ->
    holds F64 (x * bpow radix2 e)).
  { clear. intros x e X M%(mag_ge_bpow radix2 x 0) E. apply mult_bpow_exact_FLT; [exact X |].
    change (least_exponent F64 + precision F64)%Z with (-1021)%Z. lia. }
  pose proof (bpow_gt_0 radix2 n) as P.
  rewrite (nearest_exact _ (h * _)) by (apply Exact; auto; lia).
  split; [split; [apply Exact; auto; lia | split; [apply nearest_held |]] |]; cbn [high low].
  - replace (u * _) with (Rabs h * bpow radix2 (-53 + n))
      by (rewrite bpow_plus, Rabs_mult, (Rabs_pos_eq (bpow _ _)) by lra; unfold u; simpl; lra).
    apply abs_round_le_generic; auto with typeclass_instances.
    + apply Exact; [now apply generic_format_abs | now rewrite Rabs_Rabsolu | lia].
    + rewrite bpow_plus. change (bpow radix2 (-53)) with u.
      pose proof (abs_product _ _ _ _ L (Req_le _ _ (Rabs_pos_eq _ (Rlt_le _ _ P)))). lra.
  - assert (Low : Rabs l <= 2 * u * root (k mod 4096)).
    { clear - E L One. apply Rabs_le_inv in E. revert L. unfold u in *. by_cases; lra. }
    pose proof (Req_le _ _ (Rabs_pos_eq _ (Rlt_le _ _ P))) as B.
    pose proof (fl_near _ _ (abs_product _ _ _ _ Low B)). pose proof (abs_product _ _ _ _ E B).
    clear L Low B E Large. rewrite Split in *. unfold value. cbn [high low]. split; linear.
Qed.

Lemma eta_tiny : eta <= 1e-305.
Proof.
  change eta with (bpow radix2 (-1022)). rewrite bpow_powerRZ. simpl (IZR radix2). interval.
Qed.

Lemma power_about table h k : is_table table -> 0 <= h <= 610 ->
  Rabs (IZR k - h * (-4096 * LOG2_E)) <= / 2 ->
  eta <= 1e-35 * root k /\ about (root k) (table_power table k) (root k) 1 11.01.
Proof.
  intros T X K. assert (Range : -3605000 <= IZR k <= 1) by (clear - K X; unfold LOG2_E in K; linear).
  assert (S : eta <= 1e-35 * root k).
  { apply Rle_trans with (1 := eta_tiny). unfold root. revert Range. generalize (IZR k). clear.
    intros. apply Rminus_le. interval. }
  split; [easy |]. apply table_power_about; [easy | apply le_IZR; lra | easy].
Qed.

Lemma exp_by_root y k : exp y = root k * (1 + (exp (y - IZR k * ln 2 / 4096) - 1)).
Proof. unfold root. rewrite Rplus_minus, <- exp_plus. f_equal. ring. Qed.

(** The last step of a decay, where the excess is within [f]·u². *)
Lemma grown_near P E p e f : eta <= 1e-35 * P -> 0 <= f <= 1e9 ->
  about P p P 1 11.01 -> about 1 e E 1e-4 f ->
  is_double (add p (mul p e)) /\
  Rabs (value (add p (mul p e)) - P * (1 + E)) <= (1.001 * f + 16) * u * u * (P * (1 + E)).
Proof.
  intros S F Power Excess. pose proof eta_small.
  assert (Fp : 0 <= f * P <= 1e9 * P) by (split; [apply Rmult_le_pos | apply Rmult_le_compat_r]; lra).
  assert (Rest : about P (mul p e) (P * E) 1e-4 (1.0001 * f + 0.01))
    by weaken (about_mul _ _ _ _ _ _ _ _ _ _ Power Excess ltac:(lra)).
  destruct (about_add _ _ _ _ _ _ _ _ _ Power Rest) as (D & _ & Error).
  - apply keeps_larger. pose proof (Rabs_pos (value p)). pose proof (about_size _ _ _ _ _ Excess).
    pose proof (mul_size _ _ _ 0.01 (proj1 Power) (proj1 Excess) (Rle_refl _)
      ltac:(unfold u in *; lra)). lra.
  - split; [easy |]. destruct Rest as (_ & Size & _), Excess as (_ & Small & _).
    pose proof (abs_product (f * P) E (f * P) _ ltac:(linear) Small). linear.
Qed.

(** What [Powers::split] returns. *)
Lemma split_about table d l : is_table table ->
  holds F64 (high d) -> 0 <= high d <= 610 -> Rabs (low d) <= l * u -> l <= 610 ->
  exists P E, exp (- value d) = P * (1 + E) /\ 0 < P /\ eta <= 1e-35 * P /\
    about P (table_power table (Zfloor (steps d))) P 1 11.01 /\
    about 1 (excess (reduced d)) E 1e-4 (1.002 * (l + 0.302 * high d) + 0.2).
Proof.
  intros T H X L Most. destruct (steps_near d X) as (k & Steps & K).
  destruct (reduced_near d l k H X L Most Steps K) as (D & Size & Near). rewrite Steps, Zfloor_IZR.
  destruct (power_about table _ k T X K) as [S Power].
  set (x := - value d - _) in *. exists (root k), (exp x - 1). split; [apply exp_by_root |].
  split; [apply exp_pos |]. split; [easy |]. split; [easy |]. clearbody x. clear S K Power.
  destruct (excess_about 8.5e-5 _ D ltac:(lra) ltac:(clear; linear)) as (De & _ & E).
  pose proof (exp_moved _ _ _ Near ltac:(linear)) as M.
  assert (B : 0.9999 <= exp x <= 1.0001).
  { assert (Hx : -9e-5 <= x <= 9e-5) by linear. clear - Hx. split; interval. }
  assert (P : 0 <= l + 0.302 * high d + 0.01) by (clear - L X; linear).
  pose proof (Rmult_le_compat_l _ _ _ P (proj2 B)). split; [easy |]. split; linear.
Qed.

Theorem double_decay_error table d : is_table table -> is_double d -> 0 <= high d <= 610 ->
  is_double (double_decay table d) /\
  Rabs (value (double_decay table d) - exp (- value d)) <= DOUBLE_DECAY_ERROR * exp (- value d).
Proof.
  intros T (H & _ & L) X. rewrite (Rabs_pos_eq (high d)), Rmult_comm in L by lra.
  destruct (split_about table d _ T H X L ltac:(lra)) as (P & E & -> & Pos & S & Power & Near).
  unfold double_decay. set (p := table_power _ _) in *. set (e := excess _) in *. clearbody p e.
  assert (Excess : about 1 e E 1e-4 800) by weaken Near. clear Near L X.
  destruct (grown_near P E p e 800 S ltac:(lra) Power Excess) as [D Error]. split; [exact D |].
  apply Rle_trans with (1 := Error). pose proof (Rabs_pos (value (add p (mul p e)) - P * (1 + E))).
  unfold DOUBLE_DECAY_ERROR, u in *. lra.
Qed.

Definition nearest_table i :=
  if (i =? 0)%Z then plain 1 else two_sum (fl (root i)) (fl (root i - fl (root i))).

Lemma nearest_is_table : is_table nearest_table.
Proof.
  split; [easy |]. intros i [I%IZR_le _]. unfold nearest_table, POWER_ERROR.
  assert (1 <= root i) by (apply Rle_trans with (2 := exp_tangent _); pose proof ln_lt_2; nra).
  destruct (Z.eqb_spec i 0) as [-> | _].
  - split; [apply plain_is_double, one_held |]. rewrite plain_value. unfold root.
    replace (0 * _ / _) with 0 by field. rewrite exp_0. linear.
  - edestruct two_sum_exact as [V D]; [| | split; [exact D | rewrite V]]; try apply nearest_held.
    pose proof (fl_near (root i) (root i) ltac:(linear)).
    pose proof (fl_near (root i - fl (root i)) (2 * u * root i) ltac:(linear)). linear.
Qed.

Example double_decay_error_example : is_double (double_decay nearest_table (plain 610)).
Proof.
  apply double_decay_error;
    [apply nearest_is_table | now apply plain_is_double, small_integer_held | simpl; lra].
Qed.
