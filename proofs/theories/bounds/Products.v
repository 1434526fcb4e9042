(** A matmul whose products and sums round: the `bounded` and `serial` grades.

    Products of either sign and a bias are added in a tree. A product and a sum may underflow, but
    the two steps that dequantise a weight may not. *)

From Tileproof.Bounds Require Export Closeness ProductFormulas.

(** [c] is the error of a dequantised weight. A fused product, or a bias, may be exact. *)
Definition product_steps f p v := exists c, factor (2 * roundoff f) c /\ rounds f (p * c) v.

(** The bias may join the tree anywhere, and counts towards its height. *)
Definition dot_product f h products bias s := exists items,
  Permutation (bias :: products) items /\ summed f (product_steps f) h items s.

Definition sizes_of (xs : list R) := sum_over xs Rabs.

Lemma total_as_sum xs : total xs = sum_over xs (fun x => x).
Proof. unfold sum_over. now rewrite map_id. Qed.

Lemma sizes_nonneg xs : 0 <= sizes_of xs.
Proof. apply sum_over_nonneg. auto using Rabs_pos. Qed.

Lemma products_error f h products bias s levels :
  let k := Z.of_nat (length products) in
  dot_product f h products bias s -> (Z.min (Z.of_nat h) k <= levels + 1)%Z -> (levels <= k)%Z ->
  (IZR k + 4) * roundoff f < 1 ->
  Rabs (s - (bias + total products)) <=
    gamma f (IZR levels + 4) * sizes_of (bias :: products) + products_underflow f k.
Proof.
  sane f. intros k (items & Order & Hs) Hh Hk Hu.
  pose proof (Permutation_length Order) as Length. cbn [length] in Length.
  apply summed_higher in Hs as [_ Hs]. specialize (Hs (Z.to_nat (levels + 1)) ltac:(lia)).
  apply summed_close with (l := 2 * roundoff f + roundoff f) (x := fun p => p)
    (bulk := fun p => Rabs p + loss f) in Hs.
  2: { intros p v _ (c & Hc & Hv). apply close_rounds with (2 := Hv), close_factor, Hc. }
  rewrite sum_over_plus, sum_over_constant, <- !(sum_over_permutation _ _ _ Order) in Hs.
  rewrite <- total_as_sum, INR_IZR_INZ, Z2Nat.id, plus_IZR in Hs by lia.
  unfold how_many in Hs. rewrite <- Length, S_INR, INR_IZR_INZ in Hs. fold k in Hs.
  assert (Range : -1 <= IZR levels <= IZR k /\ 0 <= IZR k) by (repeat split; apply IZR_le; lia).
  assert (Hl : 0 <= (IZR levels + 4) * roundoff f <= (IZR k + 4) * roundoff f)
    by (clear - Range H; nra).
  assert (Lost : 0 <= IZR k * loss f) by (apply Rmult_le_pos; lra).
  change (sum_over _ (fun p => Rabs p)) with (sizes_of (bias :: products)) in Hs.
  fold (sizes_of (bias :: products)) in Hs.
  eapply Rle_trans; [apply close_error with (1 := Hs) (m := (IZR levels + 4) * roundoff f)
    (lost := 4 * (IZR k + 1) * loss f); lra |].
  apply Rplus_le_compat; [right; apply Rmult_comm |].
  apply Rmult_le_compat_l, Rplus_le_compat_l, growth_le; lra.
Qed.

Theorem serial_products_error f h products bias s :
  let k := Z.of_nat (length products) in
  dot_product f h products bias s -> (IZR k + 4) * roundoff f < 1 ->
  Rabs (s - (bias + total products)) <= serial_products f k (sizes_of (bias :: products)).
Proof. intros k Hs Hu. apply products_error with h; easy || lia. Qed.

Definition of_one_sign xs := Forall (Rle 0) xs \/ Forall (Rge 0) xs.

Lemma sizes_of_one_sign xs : of_one_sign xs -> sizes_of xs = Rabs (total xs).
Proof.
  unfold sizes_of, sum_over. intros [Signs | Signs].
  - enough (total (map Rabs xs) = total xs /\ 0 <= total xs) by (by_cases; lra).
    induction Signs as [| x]; simpl; [| rewrite (Rabs_pos_eq x)]; lra.
  - enough (total (map Rabs xs) = - total xs /\ total xs <= 0) by (by_cases; lra).
    induction Signs as [| x]; simpl; [| rewrite (Rabs_left1 x)]; lra.
Qed.

Theorem bounded_products_error f h products bias s :
  let k := Z.of_nat (length products) in
  dot_product f h products bias s -> (IZR k + 4) * roundoff f < 1 ->
  (Z.of_nat h <= product_depth k + 1)%Z \/ of_one_sign products ->
  Rabs (s - (bias + total products)) <=
    bounded_products f k (sizes_of (bias :: products)) (Rabs (total products) + Rabs bias).
Proof.
  intros k Hs Hu [Shallow | Signs%sizes_of_one_sign].
  - eapply Rle_trans; [| apply Rplus_le_compat_r, Rmax_l].
    apply products_error with h; try easy; unfold product_depth in *; lia.
  - eapply Rle_trans; [| apply Rplus_le_compat_r, Rmax_r].
    rewrite Rmin_right by (rewrite <- Signs; unfold sizes_of, sum_over; simpl; lra).
    now apply serial_products_error with h.
Qed.

Definition rounded_dot_product t := nearest t (nearest t (nearest t 0.1 + nearest t (-0.3)) + 7).

Lemma rounded_dot_product_spec (t : format) : dot_product t 2 [0.1; -0.3] 7 (rounded_dot_product t).
Proof.
  sane t. assert (Leaf : forall p v, rounds t p v -> product_steps t p v).
  { exists 1. rewrite Rmult_1_r. split; [apply factor_one; lra | easy]. }
  exists ([0.1; -0.3] ++ [7]). split; [apply Permutation_cons_append |].
  eapply two_sums; [| | apply nearest_rounds];
    auto using summed_pair, one_summand, nearest_rounds, rounds_exactly.
Qed.

Example serial_products_error_example :
  Rabs (rounded_dot_product F16 - (7 + total [0.1; -0.3])) <=
    serial_products F16 2 (sizes_of [7; 0.1; -0.3]).
Proof.
  apply (serial_products_error F16 2 [0.1; -0.3]); [apply rounded_dot_product_spec | simpl; lra].
Qed.

Example bounded_products_error_example :
  Rabs (rounded_dot_product F32 - (7 + total [0.1; -0.3])) <=
    bounded_products F32 2 (sizes_of [7; 0.1; -0.3]) (Rabs (total [0.1; -0.3]) + Rabs 7).
Proof.
  apply (bounded_products_error F32 2 [0.1; -0.3]);
    [apply rounded_dot_product_spec | simpl; lra | now left].
Qed.

(** A kernel that rounds its weights to 16 bits computes the products [held]. Any bound on their
    sum, which takes their sizes, bounds the exact sum too with the distance between the two. *)
Theorem rounded_weights_error held products bias s bound :
  Rabs (s - (bias + total held)) <= bound ->
  Rabs (s - (bias + total products)) <= bound + Rabs (total held - total products).
Proof. intros H. apply abs_via with (1 := H). right. f_equal. ring. Qed.

Example rounded_weights_error_example :
  Rabs (rounded_dot_product F16 - (7 + total [0.1001; -0.2999])) <=
    serial_products F16 2 (sizes_of [7; 0.1; -0.3]) +
    Rabs (total [0.1; -0.3] - total [0.1001; -0.2999]).
Proof. apply rounded_weights_error, serial_products_error_example. Qed.
