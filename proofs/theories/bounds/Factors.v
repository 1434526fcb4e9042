(** Relative errors as factors, and the facts about exp that bound them.

    A factor of size [l] lies between exp (-l) and exp l. Sizes add when factors multiply, so no
    higher-order term is ever dropped. Nothing here knows about floating point. *)

From Coq Require Export Reals Lra Lia Psatz List.
From Flocq Require Export Core.
Export ListNotations.
Open Scope R_scope.

(** Turns each absolute value into two linear cases. *)
Ltac by_cases := unfold Rabs, Rmax, Rmin in *;
  repeat match goal with
  | |- context [Rcase_abs ?x] => destruct (Rcase_abs x)
  | |- context [Rle_dec ?x ?y] => destruct (Rle_dec x y)
  | H : context [Rcase_abs ?x] |- _ => destruct (Rcase_abs x)
  | H : context [Rle_dec ?x ?y] |- _ => destruct (Rle_dec x y)
  end.

Lemma abs_between x : - Rabs x <= x <= Rabs x.
Proof. by_cases; lra. Qed.

Lemma abs_product x y a b : Rabs x <= a -> Rabs y <= b -> Rabs (x * y) <= a * b.
Proof. intros. rewrite Rabs_mult. apply Rmult_le_compat; auto using Rabs_pos. Qed.

Lemma abs_sum x y a b : Rabs x <= a -> Rabs y <= b -> Rabs (x + y) <= a + b.
Proof. pose proof (Rabs_triang x y). lra. Qed.

Lemma abs_via y x z a b : Rabs (x - y) <= a -> Rabs (y - z) <= b -> Rabs (x - z) <= a + b.
Proof. replace (x - z) with (x - y + (y - z)) by ring. apply abs_sum. Qed.

Lemma quotient_le a b c : 0 < b -> a <= c * b -> a / b <= c.
Proof.
  intros. apply Rmult_le_reg_r with b; auto. now replace (a / b * b) with a by (field; lra).
Qed.

Lemma le_quotient a b c : 0 < b -> c * b <= a -> c <= a / b.
Proof.
  intros. apply Rmult_le_reg_r with b; auto. now replace (a / b * b) with a by (field; lra).
Qed.

(** * exp and ln *)

Lemma exp_tangent x : 1 + x <= exp x.
Proof. apply exp_ineq1_le. Qed.

Lemma exp_cancel x : exp x * exp (- x) = 1.
Proof. now rewrite <- exp_plus, Rplus_opp_r, exp_0. Qed.

Lemma exp_le_1 x : x <= 0 -> exp x <= 1.
Proof. rewrite <- exp_0. apply exp_le. Qed.

Lemma exp_below x : exp x * (1 - x) <= 1.
Proof. pose proof (exp_tangent (- x)). pose proof (exp_cancel x). pose proof (exp_pos x). nra. Qed.

Lemma ln_at_most x l : 0 < x -> x <= exp l -> ln x <= l.
Proof.
  intros. rewrite <- (ln_exp l). destruct H0 as [H0 | ->]; [left; now apply ln_increasing | lra].
Qed.

Lemma ln_at_least x l : exp l <= x -> l <= ln x.
Proof.
  intros [H | <-]; [| rewrite ln_exp; lra]. rewrite <- (ln_exp l). left.
  auto using ln_increasing, exp_pos.
Qed.

Lemma exp_concave_power p t : 0 <= p <= 1 -> exp (p * t) <= p * exp t + (1 - p).
Proof.
  intros Hp. pose proof (exp_pos (p * t)) as Hm.
  assert (Ht : exp (p * t) * (1 + (t - p * t)) <= exp t).
  { replace (exp t) with (exp (p * t) * exp (t - p * t)) by (rewrite <- exp_plus; f_equal; ring).
    apply Rmult_le_compat_l; [lra | apply exp_tangent]. }
  pose proof (exp_below (p * t)). nra.
Qed.

Lemma exp_convex_power p t : 1 <= p -> p * exp t + (1 - p) <= exp (p * t).
Proof.
  intros Hp. assert (Hi : p * / p = 1) by (field; lra).
  assert (H : 0 <= / p <= 1) by nra. apply (exp_concave_power _ (p * t)) in H.
  replace (/ p * (p * t)) with t in H by (field; lra).
  apply (Rmult_le_compat_l p) in H; [| lra].
  replace (p * (/ p * exp (p * t) + (1 - / p))) with (exp (p * t) + p - 1) in H by (field; lra).
  lra.
Qed.

(** * Growth: x / (1 - x) *)

Definition growth x := x / (1 - x).

Lemma growth_spec x : 0 <= x < 1 -> growth x * (1 - x) = x /\ x + x * x <= growth x.
Proof. intros. unfold growth. split; [field; lra | apply le_quotient; nra]. Qed.

Lemma growth_above x : 0 <= x < 1 -> x <= growth x.
Proof. intros H. destruct (growth_spec x H). nra. Qed.

Lemma growth_at_most x m : 0 <= x <= m -> m < 1 -> growth x <= x * / (1 - m).
Proof. intros. apply Rmult_le_compat_l; [lra | apply Rinv_le; lra]. Qed.

Lemma growth_le x y : 0 <= x <= y -> y < 1 -> growth x <= growth y.
Proof.
  intros. apply Rle_trans with (1 := growth_at_most x y H H0).
  apply Rmult_le_compat_r; [left; apply Rinv_0_lt_compat |]; lra.
Qed.

Lemma growth_sum x y : 0 <= x -> 0 <= y -> x + y < 1 ->
  growth x + growth y + 2 * x * y <= growth (x + y).
Proof.
  intros. destruct (growth_spec x) as [Ex Hx], (growth_spec y) as [Ey Hy]; try lra.
  apply le_quotient; [lra |].
  assert (x <= growth x /\ y <= growth y) as [] by (split; nra).
  assert (0 <= x * y) by nra. assert (0 <= x * y * (x + y)) by nra.
  assert (x * y <= growth x * y) by nra. assert (x * y <= growth y * x) by nra. nra.
Qed.

Lemma growth_times n x : 0 <= x -> INR n * x < 1 -> INR n * growth x <= growth (INR n * x).
Proof.
  intros Hx Hn. destruct n as [| n]; [unfold growth; simpl; lra |].
  assert (1 <= INR (S n)) by (apply (le_INR 1); lia).
  unfold growth at 2, Rdiv. rewrite Rmult_assoc.
  apply Rmult_le_compat_l; [lra | apply growth_at_most; nra].
Qed.

Lemma exp_growth x : x < 1 -> exp x <= 1 + growth x.
Proof.
  intros. replace (1 + growth x) with (1 / (1 - x)) by (unfold growth; field; lra).
  apply le_quotient; [lra | apply exp_below].
Qed.

(** * Factors *)

Definition factor l c := exp (- l) <= c <= exp l.

Lemma factor_pos l c : factor l c -> 0 < c.
Proof. pose proof (exp_pos (- l)). unfold factor. lra. Qed.

Lemma factor_exp l t : Rabs t <= l -> factor l (exp t).
Proof. intros H%Rabs_le_inv. split; apply exp_le; lra. Qed.

Lemma factor_ln l c : factor l c -> Rabs (ln c) <= l.
Proof.
  intros H. apply Rabs_le.
  split; [apply ln_at_least, H | apply ln_at_most; [eapply factor_pos |]; apply H].
Qed.

Lemma factor_one l : 0 <= l -> factor l 1.
Proof. intros. rewrite <- exp_0. apply factor_exp. now rewrite Rabs_R0. Qed.

Lemma factor_le l m c : factor l c -> l <= m -> factor m c.
Proof.
  intros [] ?. pose proof (exp_le l m). pose proof (exp_le (- m) (- l)). unfold factor. lra.
Qed.

Lemma factor_mul l m c d : factor l c -> factor m d -> factor (l + m) (c * d).
Proof.
  intros [] []. pose proof (exp_pos (- l)). pose proof (exp_pos (- m)).
  unfold factor. rewrite Ropp_plus_distr, !exp_plus. split; apply Rmult_le_compat; lra.
Qed.

Lemma factor_inv l c : factor l c -> factor l (/ c).
Proof.
  intros H. rewrite <- (exp_ln c), <- exp_Ropp by (eapply factor_pos, H).
  apply factor_exp. rewrite Rabs_Ropp. now apply factor_ln.
Qed.

Lemma factor_near_one l c : factor l c -> Rabs (c - 1) <= exp l - 1.
Proof.
  intros []. pose proof (exp_tangent l). pose proof (exp_tangent (- l)). apply Rabs_le. lra.
Qed.

Lemma factor_growth l c : factor l c -> l < 1 -> Rabs (c - 1) <= growth l.
Proof. intros H%factor_near_one ?%exp_growth. lra. Qed.

(** Linear bounds, for when a factor need only be known roughly. *)
Lemma factor_range m l c : factor l c -> l <= m < 1 -> 1 - m <= c <= / (1 - m).
Proof.
  intros H [Hl Hm]. destruct (factor_le _ _ _ H Hl). pose proof (exp_tangent (- m)).
  pose proof (exp_below m). split; [lra |]. rewrite <- Rmult_1_l. apply le_quotient; nra.
Qed.

(** A relative error of [x]. The spare [x²/8] pays for underflows that are far smaller. *)
Lemma factor_relative x c : 0 <= x <= / 2 -> Rabs (c - 1) <= x -> factor (growth x - x * x / 8) c.
Proof.
  intros Hx Hc%Rabs_le_inv. destruct (growth_spec x) as [E G]; [lra |].
  set (h := growth x - x * x / 8). assert (Hh : x <= h) by (unfold h; nra).
  assert (He : 1 + growth x <= exp h).
  { replace (exp h) with (exp (h / 2) * exp (h / 2)) by (rewrite <- exp_plus; f_equal; lra).
    pose proof (exp_tangent (h / 2)). replace (growth x) with (h + x * x / 8) by (unfold h; lra).
    nra. }
  pose proof (exp_cancel h). pose proof (exp_pos (- h)). split; [| nra].
  assert (exp (- h) * (1 + growth x) <= 1) by nra.
  assert (exp (- h) <= 1 - x) by (apply Rmult_le_reg_r with (1 + growth x); nra). lra.
Qed.

(** A blend of two factors, such as a sum of non-negative terms has. *)
Lemma factor_blend l x y c d : 0 <= x -> 0 <= y -> factor l c -> factor l d ->
  exists e, factor l e /\ x * c + y * d = (x + y) * e.
Proof.
  intros Hx Hy Hc Hd. destruct (Req_dec (x + y) 0).
  - exists c. split; auto. replace x with 0 by lra. replace y with 0 by lra. ring.
  - exists ((x * c + y * d) / (x + y)). split; [| now field]. destruct Hc, Hd.
    split; [apply le_quotient | apply quotient_le]; nra.
Qed.

Lemma relative_as_factor e x r : 0 <= e -> Rabs (r - x) <= e * Rabs x ->
  exists c, Rabs (c - 1) <= e /\ r = x * c.
Proof.
  intros He H. destruct (Req_dec x 0) as [-> | Hx].
  - exists 1. rewrite Rabs_R0, Rmult_0_r in H. apply Rabs_le_inv in H.
    split; [apply Rabs_le |]; lra.
  - exists (r / x). split; [| now field]. replace (r / x - 1) with ((r - x) * / x) by now field.
    rewrite Rabs_mult, Rabs_inv. apply quotient_le; [now apply Rabs_pos_lt | easy].
Qed.

(** The relative error of a product whose parts have relative errors [e] and [d]. *)
Definition compound e d := e + d + e * d.

Lemma compound_spec e d x y : Rabs (x - 1) <= e -> Rabs (y - 1) <= d ->
  Rabs (x * y - 1) <= compound e d.
Proof.
  intros. replace (x * y - 1) with (x - 1 + (y - 1) + (x - 1) * (y - 1)) by ring.
  unfold compound. auto using abs_sum, abs_product.
Qed.
