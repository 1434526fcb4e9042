(** [double_ln_1p] of [arithmetic/log.rs] is within the bound that it returns.

    Every floating-point operation is modelled, those of the bound too. The table is a hypothesis,
    as in [DoubleExp.v]. An argument below 2^-900 is not covered; a Rust test runs zero. *)

From Coquelicot Require Import Coquelicot.
From Interval Require Import Tactic.
From Tileproof.Fast Require Export DoubleExp.

(** (1 + x)·power·(1 + excess) − 1. *)
Definition misfit x power excess :=
  let coarse := add_cancelling (add_cancelling power (plain (-1))) (mul x power) in
  add_cancelling coarse (add excess (mul coarse excess)).

Definition corrected guess t :=
  add (plain guess) (Parts (high t) (fl (fl (- / 2 * high t) * high t + low t))).

Definition double_ln_1p table x :=
  let guess := fast_ln_1p (high x) in
  corrected guess
    (misfit x (table_power table (Zfloor (steps (plain guess)))) (excess (reduced (plain guess)))).

Definition log_bound guess :=
  fl (guess * DOUBLE_LOG_ERROR + if Rlt_dec guess TABLE_START then 0 else TABLE_ERROR).

Lemma ln_tangent a b : 0 < a -> 0 < b -> (ln b - ln a) * a <= b - a.
Proof.
  intros A B. pose proof (Rmult_le_compat_r a _ _ (Rlt_le _ _ A) (exp_tangent (ln b - ln a))) as H.
  rewrite <- (exp_ln a) in H at 4 by easy. rewrite <- exp_plus in H.
  replace (ln b - ln a + ln a) with (ln b) in H by ring. rewrite exp_ln in H; lra.
Qed.

Lemma ln_1p_range x : 0 <= x -> x <= ln (1 + x) * (1 + x) /\ 0 <= ln (1 + x) <= x.
Proof.
  intros X. pose proof (ln_tangent 1 (1 + x) ltac:(lra) ltac:(lra)) as A.
  pose proof (ln_tangent (1 + x) 1 ltac:(lra) ltac:(lra)) as B. rewrite ln_1 in *. nra.
Qed.

Lemma guess_near x : is_double x -> least_argument <= high x < bpow radix2 52 ->
  let guess := fast_ln_1p (high x) in
  0 < value x /\ 0 < guess <= 36.1 /\ eta <= 1e-36 * guess /\
  Rabs (ln (1 + value x) - guess) <= 9.1 * u * guess.
Proof.
  intros (H & _ & L) X. pose proof (ln_1p_error _ H (or_intror X)) as E.
  destruct least_argument_size as [[P Small] _]. simpl bpow in X.
  assert (Eta : eta <= 2e-37 * least_argument).
  { change eta with (bpow radix2 (-122 + -900)). rewrite bpow_plus.
    apply Rmult_le_compat_r; [apply bpow_ge_0 | simpl; lra]. }
  destruct x as [h l]. unfold value, LOG_ERROR in *. cbn [high low] in *.
  destruct (ln_1p_range h ltac:(lra)) as (Low & Y & _). rewrite (Rabs_pos_eq h) in L by lra.
  rewrite (Rabs_pos_eq _ Y) in E. apply Rabs_le_inv in L. unfold u in *.
  pose proof (ln_tangent (1 + h) (1 + (h + l)) ltac:(lra) ltac:(lra)) as Up.
  pose proof (ln_tangent (1 + (h + l)) (1 + h) ltac:(lra) ltac:(lra)) as Down.
  assert (Most : ln (1 + h) <= 36.05).
  { assert (B : 0 <= h <= 4503599627370496) by lra. clear - B. interval. }
  set (y := ln (1 + h)) in *. set (z := ln (1 + (h + l))) in *. clearbody y z.
  assert (Least : least_argument / 2 <= y).
  { apply Rmult_le_reg_r with (1 + h); [lra |].
    pose proof (Rmult_le_compat_r h least_argument 1 ltac:(lra) ltac:(lra)). lra. }
  assert (z - y <= u * y) by (apply Rmult_le_reg_r with (1 + h); unfold u; lra).
  assert (y - z <= 1.001 * u * y).
  { apply Rmult_le_reg_r with (1 + (h + l)); [lra |].
    pose proof (Rmult_le_compat_l y _ _ Y (proj1 L)). unfold u. lra. }
  clear Up Down Low. repeat split; linear.
Qed.

Lemma misfit_near s x p e X P E f : eta <= 1e-35 * s -> s <= 1 -> 0 <= f <= 1200 ->
  about s (add_cancelling p (plain (-1))) (P - 1) 1.01 18 -> about s (mul x p) (X * P) 1.01 19 ->
  about s e E 1.01 f -> about 1 e E 1e-4 12 -> Rabs ((1 + X) * P * (1 + E) - 1) <= 1e-4 ->
  is_double (misfit x p e) /\
  Rabs (value (misfit x p e) - ((1 + X) * P * (1 + E) - 1)) <= (f + 84) * u * u * s.
Proof.
  intros S One F A B Es E1 T. unfold misfit. pose proof eta_small as Eta.
  assert (Fs : 0 <= f * s <= 1200 * s)
    by (split; [apply Rmult_le_pos | apply Rmult_le_compat_r]; lra).
  set (c := add_cancelling (add_cancelling p _) _). set (C := (1 + X) * P - 1).
  assert (Coarse : about s c C 2.02 44)
    by (unfold C; weaken (about_cancelling _ _ _ _ _ _ _ _ _ A B)).
  replace ((1 + X) * P * (1 + E) - 1) with (C + (E + C * E)) in * by (unfold C; ring).
  clearbody c C. clear A B. cbv zeta.
  assert (Cross : about s (mul c e) (C * E) 2.1e-4 25)
    by weaken (about_mul _ _ _ _ _ _ _ _ _ _ Coarse E1 ltac:(lra)).
  assert (Keeps : keeps e (mul c e)).
  { destruct Coarse as (Dc & _ & Near), Cross as (_ & Size & _), E1 as (De & Small & _).
    pose proof (mul_size c e 0.1 _ Dc De ltac:(linear) (Rle_refl _)).
    pose proof (Rabs_pos (value e)). apply keeps_larger. lra. }
  assert (Rest : about s (add e (mul c e)) (E + C * E) 1.02 (f + 29))
    by weaken (about_add _ _ _ _ _ _ _ _ _ Es Cross Keeps).
  destruct (about_cancelling _ _ _ _ _ _ _ _ _ Coarse Rest) as (D & _ & Error).
  split; [easy | linear].
Qed.

Lemma ln_second_order t : Rabs t <= 1e-13 -> Rabs (ln (1 + t) - t + t * t / 2) <= u * Rabs t.
Proof.
  intros T. set (f t := ln (1 + t) - t + t * t / 2).
  assert (E : f 0 = 0) by (unfold f; rewrite Rplus_0_r, ln_1; lra).
  cut (Rabs (f t - f 0) <= u * Rabs (t - 0)); [now rewrite E, !Rminus_0_r |].
  apply (bounded_slope f (fun t => t * t / (1 + t)) 1e-13); [| rewrite Rabs_R0; lra | easy].
  clear. intros t T. split; [unfold f; auto_derive; [| field]; lra | unfold u; interval].
Qed.

Lemma exp_m1_size d most : Rabs d <= most -> most <= 1e-4 -> Rabs (exp d - 1) <= 1.001 * most.
Proof.
  intros D M. pose proof (exp_moved 0 d most) as H. rewrite Rminus_0_r, exp_0, Rmult_1_r in H. auto.
Qed.

Lemma corrected_near g t d e : holds F64 g -> 0 < g <= 36.1 -> eta <= 1e-35 * g ->
  Rabs d <= 9.1 * u * g -> is_double t -> Rabs (value t - (exp d - 1)) <= e ->
  e <= 2e6 * u * u * g ->
  is_double (corrected g t) /\ Rabs (value (corrected g t) - (g + d)) <= e + 20 * u * u * g.
Proof.
  intros G Range S D Dt Near Most. pose proof (exp_m1_size _ _ D ltac:(linear)) as T.
  pose proof (ln_second_order (exp d - 1) ltac:(linear)) as Series.
  rewrite Rplus_minus, ln_exp in Series. set (y := exp d - 1) in *. clearbody y. clear D.
  assert (Cut : Rabs (d - y + y * y / 2) <= 9.2 * u * u * g) by (unfold u in *; lra). clear Series.
  assert (H : Rabs (high t) <= 9.2 * u * g).
  { pose proof (value_size t Dt). apply abs_near in Near. unfold u in *. lra. }
  destruct t as [h l], Dt as (Hh & _ & L'). unfold corrected, add, value in Near |- *.
  cbn [plain high low] in * |-.
  assert (L : Rabs l <= 9.2 * u * u * g) by (unfold u in *; lra). clear L'.
  assert (Small : Rabs h <= 340 * u) by linear.
  pose proof (abs_product _ _ _ _ Small H) as Square.
  pose proof (abs_product (h + y) (h - y) (700 * u) (3e6 * u * u * g) ltac:(linear) ltac:(linear)).
  pose proof (abs_product _ _ _ _ (fl_near (- / 2 * h) (170 * u) ltac:(linear)) H) as Half.
  assert (eta * g <= 1e-60 * g) by (apply Rmult_le_compat_r; [lra | apply eta_small]).
  pose proof (fl_near (fl (- / 2 * h) * h + l) (1700 * u * u * g) ltac:(linear)) as F.
  cbv zeta. change (high (plain g)) with g. change (low (plain g)) with 0.
  change (high (Parts h l)) with h. change (low (Parts h l)) with l.
  set (m := fl (fl (- / 2 * h) * h + l)) in *.
  change (high (Parts h m)) with h. change (low (Parts h m)) with m.
  rewrite Rplus_0_l, (nearest_exact F64 m) by apply nearest_held.
  assert (M : Rabs m <= 1701 * u * u * g /\ Rabs (h + m - d) <= e + 10 * u * u * g)
    by (split; linear).
  clearbody m. clear - M G Hh H Range S. destruct M as [M Error].
  destruct (two_sum_exact g h G Hh) as (V & Hs & _).
  pose proof (fl_near (g + h) (2 * g) ltac:(linear)) as F.
  change (fl (g + h)) with (high (two_sum g h)) in F.
  destruct (two_sum g h) as [s r]. unfold value in V. cbn [high low] in *.
  pose proof (fl_near (r + m) (3 * u * g) ltac:(linear)).
  destruct (ordered_sum_exact s (fl (r + m)) Hs (nearest_held _ _)) as [W D].
  { rewrite (Rabs_pos_eq s); linear. }
  split; [easy |]. unfold value in W. rewrite W. linear.
Qed.

Ltac zeros :=
  repeat progress rewrite ?Ropp_0, ?Rmult_0_l, ?Rmult_0_r, ?Rplus_0_l, ?Rplus_0_r, ?Rminus_0_r,
    ?nearest_zero.

Lemma two_sum_zero x : holds F64 x -> two_sum x 0 = plain x.
Proof.
  intros X. unfold two_sum. zeros. rewrite (nearest_exact _ _ X), (Rminus_diag_eq x x) by easy.
  zeros. rewrite (nearest_exact _ _ X), (Rminus_diag_eq x x) by easy. now zeros.
Qed.

(** Below [TABLE_START] nothing is rounded before the series. *)
Lemma small_split table g : is_table table -> holds F64 g -> 0 <= g < TABLE_START ->
  table_power table (Zfloor (steps (plain g))) = plain 1 /\ reduced (plain g) = plain (- g).
Proof.
  intros [T _] G X. unfold TABLE_START in X.
  destruct (steps_near (plain g)) as (k & E & K); cbn [plain high] in *; [lra |].
  assert (-1 < k < 1)%Z by (unfold LOG2_E in K; split; apply lt_IZR; linear).
  replace k with 0%Z in E by lia. unfold reduced. rewrite E, Zfloor_IZR. split.
  - unfold table_power, scaled. change (0 mod 4096)%Z with 0%Z. rewrite T. simpl.
    now rewrite !Rmult_1_r, nearest_zero, (nearest_exact _ _ one_held).
  - apply generic_format_opp in G. cbv beta zeta delta [two_product].
    change (high (plain g)) with g. change (low (plain g)) with 0. zeros.
    change (high (Parts 0 0)) with 0. change (low (Parts 0 0)) with 0. zeros.
    rewrite (nearest_exact F64 _ G), (two_sum_zero _ G). cbn [plain high low]. zeros.
    now apply two_sum_zero.
Qed.

Lemma one_less_one s : 0 <= s -> about s (add_cancelling (plain 1) (plain (-1))) (1 - 1) 1.01 18.
Proof.
  intros S. assert (E : two_sum 1 (-1) = plain 0).
  { destruct (two_sum_exact 1 (-1)) as [V _]; try now apply small_integer_held.
    assert (H : high (two_sum 1 (-1)) = 0)
      by (cbn [two_sum high]; replace (1 + -1) with 0 by ring; apply nearest_zero).
    destruct (two_sum _ _) as [h l]. unfold value, plain in *. cbn [high low] in *. f_equal; lra. }
  unfold add_cancelling. change (high (plain ?x)) with x. rewrite E. cbn [plain high low]. zeros.
  rewrite two_sum_zero by apply generic_format_0.
  split; [apply plain_is_double, generic_format_0 |]. rewrite plain_value. split; linear.
Qed.

Lemma about_integer n : (Z.abs n = 1)%Z -> about 1 (plain (IZR n)) (IZR n) 1 0.
Proof.
  intros N. rewrite <- (plain_value (IZR n)) at 2.
  apply about_exactly; [apply plain_is_double, small_integer_held; lia |].
  rewrite plain_value, <- abs_IZR, N. lra.
Qed.

Lemma misfit_of_guess table x g : is_table table -> is_double x -> 0 < value x -> holds F64 g ->
  0 < g <= 36.1 -> eta <= 1e-36 * g -> Rabs (ln (1 + value x) - g) <= 9.1 * u * g ->
  let t := misfit x (table_power table (Zfloor (steps (plain g)))) (excess (reduced (plain g))) in
  is_double t /\ Rabs (value t - (exp (ln (1 + value x) - g) - 1)) <=
    if Rlt_dec g TABLE_START then 1284 * u * u * g else 96 * u * u.
Proof.
  intros Table D X G Range S Near. pose proof (exp_m1_size _ _ Near ltac:(linear)) as T.
  unfold Rminus at 2 in T. unfold Rminus at 3. rewrite exp_plus, exp_ln in * by lra.
  destruct (ln_1p_range (value x) ltac:(lra)) as (Most & _ & Least).
  pose proof (about_exactly (value x) x 1 D ltac:(linear)) as Ax.
  set (y := ln _) in *. clearbody y. cbv zeta. destruct Rlt_dec as [Small | Large].
  - destruct (small_split table g Table G ltac:(lra)) as [-> ->]. unfold TABLE_START in Small.
    pose proof (excess_about g (plain (- g)) (plain_is_double _ (generic_format_opp _ _ _ G))) as E.
    rewrite plain_value, Rabs_Ropp, Rabs_pos_eq in E by lra. specialize (E ltac:(lra) ltac:(lra)).
    assert (y * value x <= 1e-4 * value x) by (apply Rmult_le_compat_r; linear).
    replace ((1 + value x) * exp (- g)) with ((1 + value x) * 1 * (1 + (exp (- g) - 1))) in *
      by ring.
    replace 1284 with (1200 + 84) by lra.
    apply misfit_near; [lra .. | apply one_less_one; lra | | weaken E | weaken E | linear].
    weaken (about_mul _ _ _ _ _ _ _ _ _ _ Ax (about_integer 1 eq_refl) ltac:(linear)).
  - unfold TABLE_START in Large.
    destruct (split_about table (plain g) 0 Table G) as (P & E & Split & Pos & _ & Power & Excess);
      cbn [plain high low] in *; [linear .. |].
    rewrite plain_value in Split. rewrite Split, <- Rmult_assoc in *. clear Split Most.
    assert (XP : 5e-5 * P <= value x * P) by (apply Rmult_le_compat_r; linear).
    assert (Sum : 0.999 <= (1 + value x) * P <= 1.001).
    { pose proof (abs_product ((1 + value x) * P) E ((1 + value x) * P) _ ltac:(linear)
        (proj1 (proj2 Excess))). linear. }
    replace (96 * u * u) with ((12 + 84) * u * u * 1) by ring.
    apply misfit_near; [linear | lra .. | | | weaken Excess | weaken Excess | linear].
    + assert (Unit : about 1 (table_power table (Zfloor (steps (plain g)))) P 1.001 11.1)
        by weaken Power.
      destruct (about_cancelling _ _ _ _ _ _ _ _ _ Unit (about_integer (-1) eq_refl))
        as (A & _ & B).
      split; [easy |]. split; linear.
    + weaken (about_mul _ _ _ _ _ _ _ _ _ _ Ax Power ltac:(linear)).
Qed.

Theorem double_ln_1p_error table x :
  is_table table -> is_double x -> least_argument <= high x < bpow radix2 52 ->
  is_double (double_ln_1p table x) /\
  Rabs (value (double_ln_1p table x) - ln (1 + value x)) <= log_bound (fast_ln_1p (high x)).
Proof.
  intros Table D X. destruct (guess_near x D X) as (Pos & Range & S & Near). unfold double_ln_1p.
  assert (G : holds F64 (fast_ln_1p (high x))) by apply nearest_held.
  set (g := fast_ln_1p _) in *. clearbody g. clear X. cbv zeta.
  destruct (misfit_of_guess table x g Table D Pos G Range S Near) as [Dt Misfit].
  destruct (corrected_near g _ _ _ G Range ltac:(lra) Near Dt Misfit) as [Double Error].
  { clear - Range. destruct Rlt_dec; unfold TABLE_START, u in *; lra. }
  split; [easy |]. rewrite Rplus_minus in Error. apply Rle_trans with (1 := Error). clear - Range S.
  unfold log_bound. set (bound := g * _ + _). pose proof (fl_near bound bound) as F.
  unfold bound, DOUBLE_LOG_ERROR, TABLE_ERROR in *.
  destruct Rlt_dec; specialize (F ltac:(linear)); linear.
Qed.

Example double_ln_1p_error_example : is_double (double_ln_1p nearest_table (plain 1)).
Proof.
  apply double_ln_1p_error; [apply nearest_is_table | apply plain_is_double, one_held |].
  pose proof least_argument_size. cbn [plain high]. simpl bpow. linear.
Qed.
