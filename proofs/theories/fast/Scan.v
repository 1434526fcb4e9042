(** The first tier of the scan, [lcse/plain]: a result that it accepts is correctly rounded.

    The model follows one line, in the order of the scan, through any division into pieces and
    patches. The line has up to 2^64 elements, and a chain of double-double additions has up to
    2^48. That the Rust's indexing gives each line its own terms and carries is not shown here. An
    input that is NaN or above [RANGE] makes every later sum NaN, and is outside the model. *)

From Interval Require Import Tactic.
From Tileproof.Fast Require Export Casts Double Exp Log Patches.

(* The later imports bring back the standard library's lemma of this name. *)
Local Notation double := Double.double.

Inductive input := Masked | Number (x : R).

Definition weight i := match i with Masked => 0 | Number x => exp x end.

Definition in_range i := match i with Masked => True | Number x => x <= RANGE end.

Definition clamped (f : R -> R) i :=
  match i with Masked => 0 | Number x => if Rle_dec x RANGE then f (Rmax x (- RANGE)) else 0 end.

Definition term := clamped (fun x => decay (- x) 0).

Definition sum_with (f : input -> R) xs := total (map f xs).

(** What the first pass finds, with so many double-double additions on the longest path. *)
Inductive totalled : nat -> list input -> double -> Prop :=
| halved xs : INR (length xs) <= MAX_STEPS_ALONG ->
  totalled 0 xs (Parts (totals 10 (map term xs)) 0)
| joined m n xs ys a b :
  totalled m xs a -> totalled n ys b -> totalled (S (max m n)) (xs ++ ys) (add a b).

(** The sums of a patch, and its total. *)
Inductive patch carry xs : list R -> R -> Prop :=
| along : INR (length xs) <= MAX_STEPS_ALONG ->
  patch carry xs (sums_along carry 0 (map term xs)) (total_along 0 (map term xs))
| across : INR (length xs) <= MAX_STEPS_ACROSS ->
  patch carry xs (sums_across carry 0 (map term xs)) (total_across 0 (map term xs)).

(** The carry after so many patches of a piece. *)
Inductive carry_after start : nat -> list input -> double -> Prop :=
| started : carry_after start 0 [] (Parts start 0)
| advanced n xs ys d sums last : carry_after start n xs d -> patch (high d) ys sums last ->
  carry_after start (S n) (xs ++ ys) (add d (Parts last 0)).

Definition is_few n := INR n <= 2 ^ 48.

(** A sum that goes to [results]. An exclusive scan also sends the carry itself. *)
Inductive running start : list input -> R -> Prop :=
| at_carry n xs d : carry_after start n xs d -> is_few n -> running start xs (high d)
| in_patch n xs ys d sums last i v :
  carry_after start n xs d -> is_few n -> patch (high d) ys sums last ->
  nth_error sums i = Some v -> running start (xs ++ firstn (S i) ys) v.

(** [sum] stands for the inputs [xs], in a piece that began with [start]. *)
Definition scanned xs start sum :=
  Forall in_range xs /\ INR (length xs) <= 2 ^ 64 /\
  exists n earlier piece d,
    xs = earlier ++ piece /\ totalled n earlier d /\ is_few n /\ start = high d /\
      running start piece sum.

Definition radius y := fl (Rabs y * RADIUS_PER_SIZE + RADIUS_FIXED).

Definition lower_end sum := let y := fast_ln sum in fl (y - radius y).

Definition upper_end sum := let y := fast_ln sum in fl (y + radius y).

(** * Terms *)

Lemma term_near i : sum_of 7.01 (clamped exp i) (term i).
Proof.
  destruct i as [| x]; simpl; [| destruct Rle_dec as [H |]];
    try (apply sum_of_term; [apply zero_is_term | lra]).
  assert (X : Rabs (- Rmax x (- RANGE)) <= 610)
    by (unfold Rmax, RANGE in *; destruct Rle_dec; linear).
  revert X. generalize (Rmax x (- RANGE)). intros y X. assert (Z : Rabs 0 <= 610 * u) by linear.
  destruct (decay_parts _ _ X Z) as (_ & _ & _ & _ & _ & _ & E).
  replace (- (- y + 0)) with y in E by ring.
  pose proof (exp_pos y). repeat split; [now apply decay_held | lra |].
  apply (near_le (1.001 * 7)); [apply near_relative |]; lra.
Qed.

Lemma are_terms xs : Forall is_term (map term xs).
Proof. induction xs; constructor; eauto using sum_is_term, term_near. Qed.

Lemma terms_sum_nonneg xs : 0 <= sum_with term xs.
Proof. apply terms_nonneg, are_terms. Qed.

Lemma sum_with_app f xs ys : sum_with f (xs ++ ys) = sum_with f xs + sum_with f ys.
Proof. unfold sum_with. now rewrite map_app, total_app. Qed.

Lemma terms_near xs :
  0 <= sum_with (clamped exp) xs /\ near 7.01 (sum_with (clamped exp) xs) (sum_with term xs).
Proof.
  induction xs as [| i xs [P N]]; [split; [apply Rle_refl | apply near_refl; lra] |].
  destruct (term_near i) as (_ & Q & M).
  split; [now apply Rplus_le_le_0_compat | now apply near_plus].
Qed.

Lemma clamping xs : Forall in_range xs ->
  0 <= sum_with weight xs <= sum_with (clamped exp) xs /\
  sum_with (clamped exp) xs <= sum_with weight xs + INR (length xs) * exp (- RANGE) /\
  sum_with (clamped exp) xs <= INR (length xs) * exp RANGE.
Proof.
  pose proof (exp_pos RANGE). pose proof (exp_pos (- RANGE)).
  assert (M : forall x y, x <= y -> exp x <= exp y) by (intros x y [L%exp_increasing | ->]; lra).
  unfold sum_with.
  induction 1 as [| [| x] xs X _ IH]; cbn [length]; rewrite ?S_INR; simpl in *; [lra ..|].
  destruct Rle_dec; [| easy]. pose proof (exp_pos x). pose proof (M _ _ X).
  pose proof (M (- RANGE) RANGE ltac:(unfold RANGE; lra)). unfold Rmax.
  destruct Rle_dec as [L%M |]; lra.
Qed.

(** * Carries *)

Lemma high_near d : is_positive d -> 0 <= value d /\ near 1.01 (value d) (high d).
Proof.
  intros [(_ & _ & L) P]. rewrite (Rabs_pos_eq _ P) in L. unfold value. split; [linear |].
  apply (near_le (1.001 * 1.001)); [apply near_relative |]; linear.
Qed.

Lemma add_near a b :
  is_positive a -> is_positive b -> near (4 * u) (value a + value b) (value (add a b)).
Proof.
  intros A B.
  destruct (add_error a b A B) as [_ E], (high_near a A) as [? _], (high_near b B) as [? _].
  apply (near_le (1.001 * (3.001 * u))); [apply near_relative; [| | exact E] |]; clear E; linear.
Qed.

Lemma high_is_term d : is_positive d -> is_term (high d).
Proof. now intros [[] ?]. Qed.

Lemma totalled_near n xs d : totalled n xs d ->
  is_positive d /\ near (10 + 4 * u * INR n) (sum_with term xs) (value d).
Proof.
  induction 1 as [xs L | m n xs ys a b _ [A Na] _ [B Nb]].
  - assert (T : sum_of (INR 10) (sum_with term xs) (totals 10 (map term xs))).
    { apply totals_near; [apply are_terms |]. rewrite map_length. apply INR_le.
      now rewrite (INR_IZR_INZ (2 ^ 10)). }
    split; [apply plain_is_positive; apply (sum_is_term _ _ _ T) |]. unfold value. cbn [high low].
    rewrite Rplus_0_r. apply (near_le (INR 10)); [apply T | simpl; lra].
  - split; [now apply add_error |]. rewrite sum_with_app, S_INR.
    pose proof (le_INR _ _ (Nat.le_max_l m n)). pose proof (le_INR _ _ (Nat.le_max_r m n)).
    apply (near_le (10 + 4 * u * INR (max m n) + 4 * u)); [| lra].
    eapply near_trans; [| now apply add_near].
    apply near_plus; try apply terms_sum_nonneg; (eapply near_le; [eassumption | linear]).
Qed.

Lemma start_near n xs d :
  totalled n xs d -> is_few n -> is_term (high d) /\ near 11.2 (sum_with term xs) (high d).
Proof.
  intros [D N]%totalled_near Few. split; [now apply high_is_term |].
  apply (near_le _ _ _ _ (near_trans _ _ _ _ _ N (proj2 (high_near d D)))). unfold is_few in Few.
  linear.
Qed.

Lemma patch_sums carry xs sums last :
  is_term carry -> patch carry xs sums last -> are_sums carry 0 (map term xs) sums last.
Proof.
  intros C [L | L].
  - apply (along_sums carry 256 C _ 2);
      [apply are_terms | | apply sum_of_term; [apply zero_is_term | lra] | lra |].
    + rewrite map_length. apply INR_le. now rewrite (INR_IZR_INZ (4 * 256)).
    + rewrite INR_IZR_INZ. simpl. lra.
  - apply (across_sums carry _ C (are_terms xs) 0);
      [apply sum_of_term; [apply zero_is_term | lra] | lra |].
    rewrite map_length. unfold MAX_STEPS_ACROSS in L. lra.
Qed.

Lemma carried_near start n xs d : is_term start -> carry_after start n xs d ->
  is_positive d /\ mixed (4 * u * INR n) (260 + 4 * u * INR n) start (sum_with term xs) (value d).
Proof.
  intros Start. induction 1 as [| n xs ys d sums last _ [D M] P].
  { split; [apply plain_is_positive; apply Start |]. exists start, 0.
    repeat split; apply near_refl; simpl; lra. }
  apply patch_sums in P as [T _]; [| now apply high_is_term]. rewrite Rplus_0_l in T.
  assert (L : is_positive (Parts last 0)) by (apply plain_is_positive; apply (sum_is_term _ _ _ T)).
  split; [now apply add_error |]. rewrite sum_with_app, S_INR. pose proof (pos_INR n).
  apply (mixed_le (4 * u * INR n + 4 * u) (260 + 4 * u * INR n + 4 * u)); [| lra ..].
  eapply mixed_trans; [| now apply add_near].
  apply mixed_plus; try apply terms_sum_nonneg; [easy |].
  unfold value. cbn [high low]. rewrite Rplus_0_r. apply (near_le 260); [apply T | linear].
Qed.

Lemma carry_near start n xs d : is_term start -> carry_after start n xs d -> is_few n ->
  is_term (high d) /\ mixed 1.2 261.2 start (sum_with term xs) (high d).
Proof.
  intros Start [D M]%carried_near Few; [| easy]. split; [now apply high_is_term |].
  unfold is_few in Few.
  apply (mixed_le _ _ _ _ _ _ _ (mixed_trans _ _ _ _ _ _ _ M (proj2 (high_near d D)))); linear.
Qed.

Lemma running_near start xs v : is_term start -> running start xs v ->
  holds F64 v /\ mixed 3.2 263.2 start (sum_with term xs) v.
Proof.
  intros Start [n ys d C Few | n ys zs d sums last i w C Few P I];
    destruct (carry_near _ _ _ _ Start C Few) as [T M].
  { split; [apply T | apply (mixed_le _ _ _ _ _ _ _ M); lra]. }
  destruct (proj2 (patch_sums _ _ _ _ T P) i w I) as (W & a & b & -> & A & B). split; [easy |].
  rewrite Rplus_0_l, firstn_map in B. rewrite sum_with_app.
  apply mixed_plus; try apply terms_sum_nonneg.
  - apply (mixed_le _ _ _ _ _ _ _ (mixed_trans _ _ _ _ _ _ _ M A)); lra.
  - apply (near_le _ _ _ _ B). lra.
Qed.

(** * The sum *)

Lemma scanned_parts xs start sum :
  scanned xs start sum -> holds F64 sum /\ 0 <= start /\ exists x y a b,
  sum_with (clamped exp) xs = x + y /\ 0 <= x /\ 0 <= y /\ sum = a + b /\
  Rabs (a - start) <= 3.3 * u * start /\ Rabs (a - x) <= 21.5 * u * x /\
    Rabs (b - y) <= 270.5 * u * y.
Proof.
  intros (_ & _ & n & earlier & piece & d & -> & T & Few & -> & Run).
  destruct (start_near _ _ _ T Few) as [Start N], (running_near _ _ _ Start Run)
    as (V & a & b & E & A & B).
  destruct (terms_near earlier) as [X Nx], (terms_near piece) as [Y Ny], Start as [_ P].
  split; [easy |]. split; [easy |].
  exists (sum_with (clamped exp) earlier), (sum_with (clamped exp) piece), a, b.
  pose proof (near_error _ _ _ A P ltac:(lra)).
  pose proof (near_error _ _ _ (near_trans _ _ _ _ _ Ny B) Y ltac:(lra)).
  pose proof (near_error _ _ _ (near_trans _ _ _ _ _ Nx (near_trans _ _ _ _ _ N A)) X ltac:(lra)).
  repeat split; try easy; [apply sum_with_app | unfold u in *; lra ..].
Qed.

Lemma least_sum_is : LEAST_SUM = bpow radix2 (-700).
Proof.
  unfold LEAST_SUM. change (-700)%Z with (- Z.of_nat 700)%Z.
  rewrite bpow_opp, bpow_powerRZ, <- pow_powerRZ. apply Rmult_1_l.
Qed.

Definition is_barely_clamped xs :=
  0 <= sum_with weight xs <= sum_with (clamped exp) xs /\
  sum_with (clamped exp) xs <= sum_with weight xs + 1e-30 * LEAST_SUM /\
  sum_with (clamped exp) xs <= bpow radix2 1000 / 2.

Lemma line_clamping xs : Forall in_range xs -> INR (length xs) <= 2 ^ 64 -> is_barely_clamped xs.
Proof.
  unfold is_barely_clamped.
  intros (P & L & U)%clamping N. pose proof (pos_INR (length xs)). set (n := INR _) in *.
  clearbody n.
  assert (n * exp (- RANGE) <= 1e-30 * LEAST_SUM)
    by (unfold RANGE, LEAST_SUM; apply Rminus_le; interval).
  assert (n * exp RANGE <= bpow radix2 1000 / 2)
    by (rewrite bpow_powerRZ; unfold RANGE; apply Rminus_le; simpl (IZR radix2); interval).
  clear N. lra.
Qed.

Lemma scanned_clamping xs start sum : scanned xs start sum -> is_barely_clamped xs.
Proof. intros (Range & N & _). now apply line_clamping. Qed.

Lemma least_sum_pos : 0 < LEAST_SUM.
Proof. rewrite least_sum_is. apply bpow_gt_0. Qed.

(** A line of the two inputs -700 and 3, for the examples. The first is clamped. *)
Definition two := [Number (-700); Number 3].

Definition sum_of_two := fl (0 + fl (fl (0 + term (Number (-700))) + term (Number 3))).

Lemma one_patch xs i sum : Forall in_range xs -> (length xs <= 256)%nat -> firstn (S i) xs = xs ->
  nth_error (sums_across 0 0 (map term xs)) i = Some sum -> scanned xs 0 sum.
Proof.
  intros Range L%le_INR E I. rewrite (INR_IZR_INZ 256) in L. simpl Z.of_nat in L.
  assert (Few : is_few 0) by (unfold is_few; simpl INR; lra).
  repeat split; [easy | lra |]. exists O, [], xs, (Parts 0 0). repeat split; [| easy |].
  - apply (halved []). unfold MAX_STEPS_ALONG. simpl. lra.
  - rewrite <- E. exact (in_patch 0 0 [] xs _ _ _ i sum (started 0) Few (across 0 xs L) I).
Qed.

Lemma two_are_scanned : scanned two 0 sum_of_two /\ LEAST_SUM <= sum_of_two.
Proof.
  assert (H : scanned two 0 sum_of_two).
  { apply (one_patch two 1);
      [repeat apply Forall_cons; simpl; unfold RANGE; auto; lra | simpl; lia | reflexivity ..]. }
  split; [easy |]. destruct (scanned_clamping _ _ _ H) as (W & _).
  destruct (scanned_parts _ _ _ H) as (_ & _ & x & y & a & b & E & X & Y & -> & _ & A & B).
  change (sum_with weight two) with (exp (-700) + (exp 3 + 0)) in W.
  pose proof (exp_pos (-700)). pose proof (exp_tangent 3).
  assert (LEAST_SUM <= 1) by (rewrite least_sum_is; now apply (bpow_le radix2 _ 0)). linear.
Qed.

Theorem running_error xs start sum : scanned xs start sum -> LEAST_SUM <= sum ->
  Rabs (sum - sum_with weight xs) <= RUNNING_ERROR * sum_with weight xs /\ sum <= bpow radix2 1000.
Proof.
  intros H L. destruct (scanned_clamping _ _ _ H) as (W & C & U). pose proof least_sum_pos.
  destruct (scanned_parts _ _ _ H) as (_ & _ & x & y & a & b & E & X & Y & -> & _ & A & B).
  unfold RUNNING_ERROR. split; linear.
Qed.

Example running_error_example :
  Rabs (sum_of_two - sum_with weight two) <= RUNNING_ERROR * sum_with weight two.
Proof. apply (running_error two 0); apply two_are_scanned. Qed.

(** So -inf is the right result for a sum of zero. *)
Theorem zero_sum xs start : scanned xs start 0 -> sum_with weight xs = 0.
Proof.
  intros H. destruct (scanned_clamping _ _ _ H) as (W & _).
  destruct (scanned_parts _ _ _ H) as (_ & _ & x & y & a & b & E & X & Y & Z & _ & A & B). linear.
Qed.

Example zero_sum_example : sum_with weight [Masked] = 0.
Proof.
  apply (zero_sum _ 0), (one_patch _ 0); [now repeat constructor | simpl; lia | easy |].
  cbn [map term clamped sums_across nth_error]. now rewrite !Rplus_0_l, !nearest_zero.
Qed.

(** * The logarithm *)

Lemma ln_moved x v e :
  0 < x -> 0 <= e <= 1e-4 -> Rabs (v - x) <= e * x -> Rabs (ln v - ln x) <= 1.001 * e.
Proof.
  intros X E (c & C & ->)%within_relative; [| lra ..]. rewrite ln_mult by eauto using factor_pos.
  replace (ln x + ln c - ln x) with (ln c) by ring. now apply factor_ln.
Qed.

Lemma radius_range y : 9.9 * u * Rabs y + 272.8 * u <= radius y <= 12 * u * Rabs y + 275 * u.
Proof.
  pose proof (Rabs_pos y) as P. unfold radius, RADIUS_PER_SIZE, RADIUS_FIXED.
  set (w := Rabs y * _ + _).
  pose proof (fl_near w (11 * u * Rabs y + 274 * u) ltac:(unfold w; linear)). unfold w in *. linear.
Qed.

Lemma end_errors y : let most := u * (Rabs y + radius y) + eta in
  Rabs (fl (y - radius y) - (y - radius y)) <= most /\
    Rabs (fl (y + radius y) - (y + radius y)) <= most.
Proof.
  pose proof (radius_range y). pose proof (abs_between y). split; apply fl_near; linear.
Qed.

Lemma radius_encloses y exact : Rabs (y - exact) <= 8.001 * u * Rabs y + 272.5 * u ->
  fl (y - radius y) <= exact <= fl (y + radius y).
Proof.
  intros H. pose proof (radius_range y). pose proof (Rabs_pos y). destruct (end_errors y). linear.
Qed.

Theorem ends_enclose xs start sum : scanned xs start sum -> LEAST_SUM <= sum ->
  lower_end sum <= ln (sum_with weight xs) <= upper_end sum.
Proof.
  intros H L. destruct (running_error _ _ _ H L) as [E U], (scanned_parts _ _ _ H) as [V _].
  pose proof least_sum_pos.
  assert (Low : bpow radix2 (-1000) <= sum)
    by (apply Rle_trans with (2 := L); rewrite least_sum_is; now apply bpow_le).
  pose proof (ln_error sum V (conj Low U)) as Y. clear Low U. unfold LOG_ERROR, RUNNING_ERROR in *.
  apply ln_moved in E; [| linear | lra]. apply radius_encloses.
  apply Rle_trans with (1 := abs_via _ _ _ _ _ Y E).
  pose proof (Rabs_triang_inv (ln sum) (fast_ln sum)) as G. rewrite Rabs_minus_sym in G.
  pose proof (Rabs_pos (fast_ln sum)). unfold u. lra.
Qed.

Example ends_enclose_example :
  lower_end sum_of_two <= ln (sum_with weight two) <= upper_end sum_of_two.
Proof. apply (ends_enclose two 0); apply two_are_scanned. Qed.

Theorem accepted_is_correct t xs start sum : scanned xs start sum -> LEAST_SUM <= sum ->
  cast t (lower_end sum) = cast t (upper_end sum) ->
    cast t (ln (sum_with weight xs)) = cast t (upper_end sum).
Proof. intros H L. eapply rounding_test, ends_enclose; eassumption. Qed.

Lemma cast_near_three x :
  2.9999 <= x <= 3.0001 -> cast F16 x = Rmax (- bpow radix2 16) (Rmin (bpow radix2 16) 3).
Proof.
  intros H. unfold cast. do 2 f_equal. unfold nearest, round, scaled_mantissa, cexp, F2R.
  rewrite (mag_unique_pos radix2 x 2) by (simpl; lra). change (exponents F16 2) with (-9)%Z.
  rewrite (Znearest_imp _ _ 1536) by (apply Rabs_lt; simpl; lra). simpl. lra.
Qed.

Example accepted_is_correct_example :
  cast F16 (ln (sum_with weight two)) = cast F16 (upper_end sum_of_two).
Proof.
  destruct two_are_scanned as [H L]. apply (accepted_is_correct F16 two 0 _ H L).
  pose proof (ends_enclose _ _ _ H L) as E. clear H L. unfold lower_end, upper_end in *.
  cbv zeta in *.
  assert (W : 2.99999 <= ln (sum_with weight two) <= 3.00001)
    by (clear; cbv [sum_with two map weight total fold_right]; interval).
  revert E. generalize (fast_ln sum_of_two). intros y E. pose proof (radius_range y) as Range.
  destruct (end_errors y) as [A B].
  apply Rabs_le_inv in A, B.
  rewrite !cast_near_three; [easy | ..]; unfold Rabs in *; destruct Rcase_abs; linear.
Qed.

(** The bound of [refined], before it adds 2^-51 for its own roundings. *)
Theorem refined_error xs start sum : scanned xs start sum -> LEAST_SUM <= sum ->
  Rabs (ln (sum_with weight xs) - ln sum) <= TOTAL_ERROR + RUNNING_ERROR * Rmax (1 - start / sum) 0.
Proof.
  intros H L. destruct (scanned_clamping _ _ _ H) as (W & C & _). pose proof least_sum_pos.
  destruct (scanned_parts _ _ _ H) as (_ & P & x & y & a & b & E & X & Y & V & A0 & A & B).
  assert (Q : 0 <= start / sum) by (apply le_quotient; lra).
  assert (Share : 0 <= Rmax (1 - start / sum) 0 <= 1)
    by (split; [apply Rmax_r | apply Rmax_lub; lra]).
  assert (Rest : sum - start <= Rmax (1 - start / sum) 0 * sum).
  { replace (sum - start) with ((1 - start / sum) * sum) by (field; lra).
    apply Rmult_le_compat_r; [lra | apply Rmax_l]. }
  set (share := Rmax _ 0) in *. clearbody share. clear Q.
  eapply Rle_trans; [apply (ln_moved _ _ (23 * u + 271 * u * share)); linear |].
  clear - Share. unfold TOTAL_ERROR, RUNNING_ERROR. linear.
Qed.

Example refined_error_example :
  Rabs (ln (sum_with weight two) - ln sum_of_two) <=
    TOTAL_ERROR + RUNNING_ERROR * Rmax (1 - 0 / sum_of_two) 0.
Proof. apply refined_error; apply two_are_scanned. Qed.
