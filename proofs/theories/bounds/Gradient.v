(** The gradient of logcumsumexp, by a kernel that computes each prefix's sum again.

    One result is Σ g·exp (x - y) over some later places [js]. Each has its gradient [g], and its
    prefix as a pair (m, s). The quotients g/s are brought from the shift -m to the shift -x, one by
    one or as partial sums. *)

From Tileproof.Bounds Require Export RowSum GradientFormulas.

Lemma depth_pos order k : (1 <= k)%Z -> 1 <= IZR (depth order k).
Proof.
  intros. pose proof (Z.log2_up_nonneg k). apply IZR_le. destruct order; unfold depth; lia.
Qed.

(** The parts of [in_recomputed], none of which is negative. *)
Lemma recomputed_parts (t : format) a order k : usable t a -> (1 <= k)%Z ->
  0 < 3 * (IZR (depth order k) * roundoff t) <= in_levels t a order k /\
  0 <= gamma t 3 * ln (IZR k) /\ 0 <= gamma t 3 * vanishing_distance t /\
  in_exp t a + 7 * roundoff t <= gamma t (2 * a + 8).
Proof.
  sane t. intros Ha Hk. pose proof (depth_pos order k Hk) as Hd. pose proof (gamma_3 t).
  pose proof (per_merge_range t a Ha) as Hm. apply usable_range in Ha. repeat split.
  - clear - Hd H. nra.
  - unfold in_levels. clear - Hd Hm. nra.
  - apply Rmult_le_pos; [lra |]. apply ln_at_least. rewrite exp_0. now apply IZR_le.
  - pose proof (vanishing_distance_pos t). apply Rmult_le_pos; lra.
  - pose proof (gamma_plus t (2 * a) 8). pose proof (gamma_above t 8). pose proof (loss_small t).
    unfold in_exp. lra.
Qed.

Section Recomputed.
Context {A : Type}.
Variables (f : arithmetic) (t : format) (a x : R) (order : order) (k : Z).
Variables (js : list A) (g m s : A -> R) (prefix : A -> list R).
Hypothesis in_format : stands_for f t.
Hypothesis usable_exp : usable f a.
Hypothesis short_line : IZR k <= longest_line.
Hypothesis prefix_sums : forall j, In j js -> row_sum f a order k (prefix j) (m j) (s j).

Let term j := g j * exp (x - log_sum_exp (prefix j)).
Let sum j := exp (log_sum_exp (prefix j) - m j).
Let bulk j := Rabs (g j) / sum j + min_normal f * (Rabs (g j) + 1).
Let far := gamma f 3 * vanishing_distance t.

Lemma sum_from_1 j : In j js -> 1 <= sum j.
Proof. intros H%prefix_sums%row_sum_range. apply exp_from_1, H. Qed.

Lemma quotient_size j : Rabs (g j / sum j) = Rabs (g j) / sum j.
Proof.
  unfold Rdiv. now rewrite Rabs_mult, Rabs_inv, (Rabs_pos_eq (sum j)) by (left; apply exp_pos).
Qed.

Lemma quotient_bulk j : 0 <= Rabs (g j) / sum j /\ 0 <= min_normal f * (Rabs (g j) + 1).
Proof.
  sane f. pose proof (Rabs_pos (g j)). rewrite <- quotient_size.
  split; [apply Rabs_pos | apply Rmult_le_pos; lra].
Qed.

Lemma shifted_quotient j w :
  w / sum j * exp (1 * (- m j - - x)) = w * exp (x - log_sum_exp (prefix j)).
Proof. unfold Rdiv, sum. rewrite <- exp_Ropp, Rmult_assoc, <- exp_plus. do 2 f_equal. ring. Qed.

Lemma term_size j : Rabs (term j) = Rabs (g j) / sum j * exp (1 * (- m j - - x)).
Proof.
  rewrite shifted_quotient. unfold term. rewrite Rabs_mult. f_equal. apply Rabs_pos_eq.
  left. apply exp_pos.
Qed.

Lemma term_bulk j : In j js -> x <= m j ->
  bulk j * exp ((1 - gamma f 3) * (- m j - - x)) + 2 * min_normal f * bulk j <=
    exp far * (Rabs (term j) + (4 * min_normal t * Rabs (g j) + 2 * min_normal t)).
Proof.
  sane f. destruct in_format as (_ & _ & Eta), (quotient_bulk j) as [Pq Pl].
  intros Hs%sum_from_1 Hx. pose proof (gamma_3 f) as G. pose proof (Rabs_pos (g j)) as Pg.
  rewrite term_size. set (p := exp (1 * _)).
  assert (Hp : 0 < p <= 1) by (split; [apply exp_pos | apply exp_le_1; lra]).
  assert (Far : 1 <= exp far)
    by (pose proof (vanishing_distance_pos t); apply exp_from_1, Rmult_le_pos; lra).
  assert (Vanishes : exp ((1 - gamma f 3) * (- m j - - x)) <= exp far * (p + min_normal t / 2)).
  { replace (exp (_ * _)) with (p * exp (gamma f 3 * (m j - x)))
      by (unfold p; rewrite <- exp_plus; f_equal; ring).
    eapply Rle_trans; [apply (vanishing t); [split; [lra | apply exp_le; lra] | lra] |].
    apply Rmult_le_compat_r, exp_le, Rmult_le_compat_l, Rmin_r; lra. }
  apply Rle_trans with (exp far * (bulk j * (p + 2.5 * min_normal t))).
  - assert (Pb : 0 <= bulk j) by (unfold bulk; lra).
    apply (Rmult_le_compat_l _ _ _ Pb) in Vanishes.
    assert (1 * (min_normal f * bulk j) <= exp far * (min_normal t * bulk j))
      by (apply Rmult_le_compat; [| apply Rmult_le_pos | | apply Rmult_le_compat_r]; lra).
    lra.
  - apply Rmult_le_compat_l; [lra |]. unfold bulk. destruct (is_sane t) as (? & ? & ? & _).
    assert (Rabs (g j) / sum j * min_normal t <= Rabs (g j) * min_normal t)
      by (apply Rmult_le_compat_r, quotient_le; [lra .. | clear - Pg Hs; nra]).
    assert (min_normal f * (Rabs (g j) + 1) * (p + 2.5 * min_normal t) <=
      min_normal t * (Rabs (g j) + 1) * 1.5)
      by (apply Rmult_le_compat; [| | apply Rmult_le_compat_r |]; lra).
    pose proof (Rmult_le_pos (min_normal t) _ ltac:(lra) Pg). lra.
Qed.

Theorem recomputed_gradient_error h places n partial r :
  gathered f a (fun j => - m j) (fun j => divides f (g j) (s j)) h places js n partial ->
  rescaled f a n (- x) partial r -> (Z.of_nat h < depth order k)%Z -> places <= IZR k ->
  in_recomputed t a order k < 1 ->
  Rabs (r - sum_over js term) <=
    sum_over js (fun j => Rabs (term j)) * recomputed_share t a order k +
    gradient_underflow t a order k (sum_over js (fun j => Rabs (g j))).
Proof.
  sane f. intros Hs Hr Hh Hk Finite. pose proof in_format as (Hw & Eu & Eta).
  destruct (gathered_shape _ _ _ _ _ _ _ _ _ Hs) as (Places & Count & Own).
  destruct (recomputed_parts t a order k) as (Levels & Ln & Far & _);
    [unfold usable; now rewrite <- Eu | apply le_IZR; lra |].
  assert (Same : forall n, gamma t n = gamma f n) by (intros; unfold gamma; now rewrite Eu).
  assert (Steps : in_exp f a + 6 * roundoff f <= gamma f (2 * a + 8)).
  { pose proof (usable_range _ _ usable_exp). pose proof (gamma_plus f (2 * a) 8).
    pose proof (gamma_above f 8). pose proof (loss_small f). unfold in_exp. lra. }
  assert (All : in_recomputed t a order k =
    in_row_sum f a order k + in_levels f a order k + far + gamma f (2 * a + 8))
    by (unfold in_recomputed, in_row_sum, in_levels, far; rewrite !Same; ring).
  unfold in_levels in Levels. rewrite Same in Levels, Ln, Far. fold far in Far.
  fold (in_levels f a order k) in Levels. pose proof (in_exp_range f a usable_exp).
  assert (Pb : forall j, 0 <= bulk j) by (intros j; destruct (quotient_bulk j); unfold bulk; lra).
  apply gathered_close with (l := 0 + in_row_sum f a order k + 5 * roundoff f)
    (exact := fun j => g j / sum j) (bulk := bulk) in Hs; try easy; [| unfold in_row_sum; lra |].
  2: { intros j w Hj Hq. rewrite quotient_size.
    destruct (row_sum_error f a order k _ _ _ usable_exp Hw (prefix_sums j Hj)) as (c & Hc & E);
      [easy | unfold most_in_levels, in_row_sum in *; lra |].
    rewrite E in Hq.
    exact (divides_close _ _ _ _ _ _ _ _ _ _ (close_itself _) (sum_from_1 j Hj) Hc Hq). }
  eapply rescaled_items in Hs; try eassumption; [| lra].
  apply close_eq with (y := sum_over js term) (other := sum_over js (fun j => Rabs (term j))) in Hs;
    [| apply sum_over_ext; intros; apply shifted_quotient |
     apply sum_over_ext; intros; now rewrite term_size, quotient_size].
  pose proof (sum_over_le js _ _ (fun j Hj => term_bulk j Hj
    ltac:(pose proof (Own j Hj); destruct Hr; lra))) as Bulk.
  rewrite sum_over_plus, !sum_over_times, !sum_over_plus, sum_over_times, sum_over_constant in Bulk.
  set (sizes := sum_over js (fun j => Rabs (term j))) in *.
  set (gradients := sum_over js (fun j => Rabs (g j))) in *.
  assert (0 <= min_normal t * gradients)
    by (apply Rmult_le_pos, sum_over_nonneg; auto using Rabs_pos; lra).
  assert (0 <= min_normal t * IZR k) by (apply Rmult_le_pos; lra).
  pose proof (proj1 Hs) as Size. set (l := _ + roundoff f) in Hs, Size.
  apply close_trade with (m := l + far) (c := sizes + min_normal t * (4 * gradients + 6 * IZR k))
    in Hs; try lra.
  - apply close_error with (1 := Hs); [| lra].
    pose proof (levels_below f a order k h usable_exp Hh).
    pose proof (level_slack f a usable_exp) as Slack. pose proof (pos_INR h).
    assert ((INR h + 1) * per_level f a <= (INR h + 1) * gamma f (2 * a + 2))
      by (apply Rmult_le_compat_l; [lra | clear - Slack; nra]).
    unfold l. lra.
  - rewrite (exp_plus l), (Rmult_assoc (exp l)). apply Rmult_le_compat_l; [left; apply exp_pos |].
    apply exp_from_1 in Far.
    assert (1 * (places * loss f) <= exp far * (IZR k * min_normal t))
      by (apply Rmult_le_compat; [| apply Rmult_le_pos | | apply Rmult_le_compat]; lra).
    assert (exp far * (how_many js * min_normal t) <= exp far * (IZR k * min_normal t))
      by (apply Rmult_le_compat_l, Rmult_le_compat_r; lra).
    unfold at_shift. lra.
Qed.

End Recomputed.

Lemma short_gradient_is_bounded : in_recomputed F32 2 Tree 2 < 1.
Proof.
  assert (ln 2 <= 1) by (apply ln_at_most, (exp_tangent 1); lra).
  unfold in_recomputed, in_levels, gamma, growth. change (depth Tree 2) with 2%Z. simpl. lra.
Qed.

(** Two gradients of opposite signs, each with the prefix [1; 2]. *)
Example recomputed_gradient_error_example :
  let rounded g :=
    nearest F32 (nearest F32 (g / rounded_row_sum) * rounded_exp F32 (- (2) - - (1))) in
  let term g := g * exp (1 - log_sum_exp [1; 2]) in
  Rabs (nearest F32 (rounded 3 + rounded (-5)) - sum_over [3; -5] term) <=
    sum_over [3; -5] (fun g => Rabs (term g)) * recomputed_share F32 2 Tree 2 +
    gradient_underflow F32 2 Tree 2 (sum_over [3; -5] Rabs).
Proof.
  intros rounded term. pose proof (two_ulps_are_usable F32).
  eapply (recomputed_gradient_error F32 F32 2 1 Tree 2 [3; -5] (fun g => g) (fun _ => 2)
    (fun _ => rounded_row_sum) (fun _ => [1; 2])) with (h := 1%nat) (places := how_many [3; -5]);
    [now apply wide_format | easy | unfold longest_line; lra |
     intros; apply two_passes_are_a_row_sum_example | | now apply not_rescaled | easy |
     unfold how_many; simpl; lra | apply short_gradient_is_bounded].
  apply gathered_directly; [easy |].
  apply summed_pair; (eexists; split; [left; apply nearest_accurate; lra |]; split; [lra |];
    eexists; split; [apply rounded_exp_of | apply nearest_rounds]).
Qed.
