(** When the int32 sum of a quantised matmul is exact, and when its conversion to f32 is.

    Accumulators that wrap need only the final sum to fit. Ones that saturate need every partial sum
    to fit, which a limit on the length ensures. Where the sum does not fit, nothing is promised. *)

From Tileproof.Bounds Require Export Formats.
Local Open Scope Z_scope.

Definition fits n := - 2 ^ 31 <= n < 2 ^ 31.
Definition wrap n := (n + 2 ^ 31) mod 2 ^ 32 - 2 ^ 31.

(** Products and the bias, added in any order. *)
Inductive sum := Addend (n : Z) | Plus (left right : sum).

Fixpoint exactly s := match s with Addend n => n | Plus l r => exactly l + exactly r end.
Fixpoint wrapping s := wrap match s with Addend n => n | Plus l r => wrapping l + wrapping r end.

Lemma wrapping_spec s : wrapping s = wrap (exactly s).
Proof.
  induction s as [| l IHl r IHr]; [easy |]. cbn [wrapping exactly]. rewrite IHl, IHr. unfold wrap.
  f_equal. set (x := exactly l + 2 ^ 31). set (y := exactly r + 2 ^ 31).
  rewrite (Z.mod_eq x), (Z.mod_eq y), <- (Z.mod_add _ (x / 2 ^ 32 + y / 2 ^ 32)) by easy. f_equal.
  lia.
Qed.

Theorem wrapping_sum_is_exact s : fits (exactly s) -> wrapping s = exactly s.
Proof. rewrite wrapping_spec. unfold fits, wrap. intros. rewrite Z.mod_small; lia. Qed.

Example wrapping_sum_is_exact_example :
  wrapping (Plus (Plus (Addend (2 ^ 31 - 1)) (Addend 5)) (Addend (-9))) = 2 ^ 31 - 5.
Proof. now rewrite wrapping_sum_is_exact. Qed.

Definition is_int8 n := -128 <= n <= 127.
Definition dot := fold_right (fun '(x, w) sum => x * w + sum) 0.

(** A partial sum has fewer products, so it fits too. The Ascend operator takes at most 65,535. *)
Theorem short_sum_fits pairs bias : Forall (fun '(x, w) => is_int8 x /\ is_int8 w) pairs ->
  2 ^ 14 * Z.of_nat (length pairs) + Z.abs bias < 2 ^ 31 -> fits (dot pairs + bias).
Proof.
  intros H. enough (Z.abs (dot pairs) <= 2 ^ 14 * Z.of_nat (length pairs)) by (unfold fits; lia).
  induction H as [| [x w] pairs [Hx Hw]]; [easy |]. cbn [dot fold_right length]. fold dot.
  assert (- 2 ^ 14 <= x * w <= 2 ^ 14) by (unfold is_int8 in *; nia). lia.
Qed.

Example short_sum_fits_example : fits (dot [(-128, -128); (127, -128)] + 2 ^ 30).
Proof. apply short_sum_fits; now repeat constructor. Qed.

Theorem small_sum_converts_exactly n : Z.abs n <= 2 ^ 24 -> nearest F32 (IZR n) = IZR n.
Proof.
  intros H. apply round_generic; auto with typeclass_instances.
  destruct (Z.eq_dec (Z.abs n) (2 ^ 24)) as [E | Less].
  - apply generic_format_abs_inv. rewrite <- abs_IZR, E.
    now apply (generic_format_bpow radix2 _ 24).
  - apply generic_format_FLT.
    exists (Float radix2 n 0); [unfold F2R; simpl; ring | simpl in *; lia | easy].
Qed.

Example small_sum_converts_exactly_example : nearest F32 (-16777215) = (-16777215)%R.
Proof. now apply small_sum_converts_exactly. Qed.
