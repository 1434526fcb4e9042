(** A row that is quantised to int8 by its largest size: its scale, and each value before it is
    rounded to an integer. Each computed h is within its own [in_h] of the exact one. *)

From Tileproof.Bounds Require Export Requantise.

(** * A row's scale *)

Definition is_largest {A} js (v : A -> R) top :=
  (exists j, In j js /\ Rabs (v j) = top) /\ forall j, In j js -> Rabs (v j) <= top.

Definition over_levels f top q := accurate f 2 (top / 127) q \/ times_constant f (/ 127) top q.

Lemma division_split f x r : accurate f 2 x r ->
  exists c e, r = x * c + e /\ Rabs (c - 1) <= 4 * roundoff f /\ Rabs e <= 4 * loss f.
Proof.
  sane f. intros (c & e & ? & ? & ?)%accurate_split; [| split; lra]. exists c, e. lra.
Qed.

Theorem row_scale_error {A} f (js : list A) h computed in_h largest reach top q :
  is_largest js h largest -> is_largest js computed top -> over_levels f top q ->
  (forall j, In j js -> Rabs (computed j - h j) <= in_h j /\ Rabs (h j) + in_h j <= reach) ->
  Rabs (q - largest / 127) <= row_scale_bound f largest reach.
Proof.
  sane f. intros [(j & Hj & Ej) _] [(k & Hk & Ek) Top] Hq Errors.
  assert (Near : Rabs (top - largest) <= reach - largest /\ 0 <= top <= reach).
  { destruct (Errors j Hj), (Errors k Hk). specialize (Top j Hj).
    pose proof (Rabs_pos (computed k)).
    pose proof (Rabs_triang_inv (computed k) (h k)).
    pose proof (Rabs_triang_inv (h j) (computed j)) as Low. rewrite Rabs_minus_sym in Low.
    split; [apply Rabs_le |]; lra. }
  assert (exists c e, q = top / 127 * c + e /\ Rabs (c - 1) <= gamma f 4 /\ Rabs e <= 4 * loss f)
    as (c & e & -> & Hc & He).
  { destruct Hq as [(c & e & ?)%division_split | (held & Hh & Hq)].
    - exists c, e. pose proof (gamma_above f 4). lra.
    - apply rounds_normal in Hh as (c & Fc & ->); [| right; rewrite Rabs_pos_eq; lra].
      apply rounds_split in Hq as (d & e & -> & Fd & _ & He & _). exists (c * d), e.
      repeat split; try lra.
      apply factor_growth; [apply factor_le with (1 := factor_mul _ _ _ _ Fc Fd) |]; lra. }
  assert (Step : Rabs ((c - 1) * top) <= gamma f 4 * reach)
    by (apply abs_product; [easy | apply Rabs_le; lra]).
  destruct Near as [Near _]. apply Rabs_le_inv in Near, Step, He. unfold row_scale_bound.
  apply Rabs_le. lra.
Qed.

Example row_scale_error_example :
  Rabs (nearest F32 (3.001 / 127) - 3 / 127) <= row_scale_bound F32 3 3.001.
Proof.
  apply (row_scale_error F32 [1; 3] (fun h => h) (fun h => h + 0.001) (fun _ => 0.001)) with 3.001;
    [| | left; apply nearest_accurate; lra | intros j Hj; simpl in Hj; by_cases; lra].
  all: split; [exists 3 | intros j Hj]; simpl in *; by_cases; lra.
Qed.

(** * A row's values *)

(** The reciprocal of a scale is normal. *)
Lemma divides_split f x q r : divides f x q r -> 0 < q -> 2 * min_normal f * q <= 1 ->
  exists c e, r = x / q * c + e /\ Rabs (c - 1) <= gamma f 6 /\ Rabs e <= 4 * loss f.
Proof.
  sane f. pose proof (gamma_above f 6).
  intros [(c & e & ?)%division_split | (reciprocal & Hi & Hr)] Pq Normal; [exists c, e; lra |].
  apply le_quotient in Normal; [| easy]. unfold accurate in Hi.
  rewrite (Rabs_pos_eq (1 / q)) in Hi by lra.
  assert (roundoff f * (1 / q) <= / 256 * (1 / q)) by (apply Rmult_le_compat_r; lra).
  destruct Hi as [(c & Hc & ->) | ?]; [| lra].
  apply rounds_split in Hr as (d & e & -> & _ & Hd & He & _). exists (c * d), e.
  repeat split; try lra. apply Rle_trans with (1 := compound_spec _ _ _ _ Hc Hd). unfold compound.
  assert (roundoff f * roundoff f <= / 256 * roundoff f) by (apply Rmult_le_compat_r; lra). lra.
Qed.

Lemma row_quotient_error f largest reach h computed in_h q r :
  0 < largest -> largest * min_normal f <= 4 ->
  Rabs (q - largest / 127) <= row_scale_bound f largest reach -> Rabs (computed - h) <= in_h ->
  in_row_scale f largest reach < / 2 -> divides f computed q r ->
  let v := 127 * h / largest in Rabs (r - v) <= in_quotient f largest reach v in_h.
Proof.
  sane f. intros Pl Finite Hq Hh Small Hr v. unfold in_quotient. pose proof (gamma_above f 6).
  set (s := in_row_scale f largest reach) in *. set (p := q * 127 / largest).
  assert (Eq : q = largest / 127 * p) by (unfold p; field; lra).
  assert (Unit : Rabs (127 / largest) <= 127 / largest)
    by (rewrite Rabs_pos_eq; [| apply le_quotient]; lra).
  assert (Hp : Rabs (p - 1) <= s - gamma f 6).
  { replace (p - 1) with ((q - largest / 127) * (127 / largest)) by (unfold p; field; lra).
    apply Rle_trans with (1 := abs_product _ _ _ _ Hq Unit). unfold s, in_row_scale. lra. }
  apply Rabs_le_inv in Hp. clearbody p s. subst q.
  apply divides_split in Hr as (c & e & -> & Hc%Rabs_le_inv & He).
  2: apply Rmult_lt_0_compat; lra.
  2: { assert (largest * min_normal f * p <= 4 * p) by (apply Rmult_le_compat_r; lra). lra. }
  assert (Hs : 0 <= s < / 2 /\ 1 - s <= p) by lra.
  assert (Ratio : Rabs (c / p - 1) <= s * (1 + 2 * s)).
  { replace (c / p - 1) with ((c - p) * / p) by (field; lra).
    apply abs_product; [apply Rabs_le; lra |].
    rewrite Rabs_pos_eq, <- Rmult_1_l at 1 by (left; apply Rinv_0_lt_compat; lra).
    apply quotient_le; clear - Hs; nra. }
  replace (_ - v) with (127 / largest * (computed - h) * (c / p) + v * (c / p - 1) + e)
    by (unfold v; field; lra).
  apply abs_sum, He.
  apply Rle_trans with (127 / largest * in_h * (1 + 4 * s) + Rabs v * (s * (1 + 4 * s))); [| lra].
  apply abs_sum; apply abs_product; auto using abs_product, Rle_refl.
  - apply Rabs_le_inv in Ratio. apply Rabs_le. clear - Ratio Hs. nra.
  - clear - Ratio Hs. nra.
Qed.

(** Every finite number of a format is at most 4/[min_normal]. *)
Theorem row_value_error f largest reach h computed in_h q quotient r :
  0 < largest -> largest * min_normal f <= 4 ->
  Rabs (q - largest / 127) <= row_scale_bound f largest reach -> Rabs (computed - h) <= in_h ->
  in_row_scale f largest reach < / 2 -> divides f computed q quotient ->
  r = quotient \/ r = nearest F16 quotient ->
  let v := 127 * h / largest in Rabs (r - v) <= row_value_bound f largest reach v in_h.
Proof.
  intros Pl Finite Hq Hh Small Hd Hr v.
  pose proof (row_quotient_error _ _ _ _ _ _ _ _ Pl Finite Hq Hh Small Hd) as Near.
  cbv zeta in Near. fold v in Near. unfold row_value_bound.
  set (error := in_quotient _ _ _ _ _) in *.
  rewrite (Rplus_comm error). apply abs_via with (2 := Near). destruct Hr as [-> | ->].
  - rewrite Rminus_diag_eq, Rabs_R0 by easy.
    pose proof (ulp_ge_0 radix2 (exponents F16) (Rabs v + error)).
    lra.
  - eapply Rle_trans; [apply error_le_half_ulp, exponents_valid |].
    enough (ulp radix2 (exponents F16) quotient <= ulp radix2 (exponents F16) (Rabs v + error))
      by lra.
    apply ulp_le; [apply exponents_valid | apply FLT_exp_monotone |].
    pose proof (Rabs_triang_inv quotient v). pose proof (Rle_abs (Rabs v + error)). lra.
Qed.

Example row_value_error_example :
  let q := nearest F32 (3.001 / 127) in
  Rabs (nearest F16 (nearest F32 (1.001 * nearest F32 (1 / q))) - 127 * 1 / 3) <=
    row_value_bound F32 3 3.001 (127 * 1 / 3) 0.001.
Proof.
  intros q. eapply row_value_error with (computed := 1.001);
    [lra | simpl; lra | apply row_scale_error_example | apply Rabs_le; lra | | | now right].
  - unfold in_row_scale, row_scale_bound, gamma, growth. simpl. lra.
  - right. eexists. split; [apply nearest_accurate; lra | apply nearest_rounds].
Qed.
