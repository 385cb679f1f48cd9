"""A run's data and model, for a Keras user to `compile` and `fit`."""

from typing import TYPE_CHECKING, Any

from nmt_tf.config.data import SPLITS
from nmt_tf.config.tasks import TRANSLATION
from nmt_tf.errors import UserError
from nmt_tf.process import start_tensorflow
from nmt_tf.runs.folder import RunFolder
from nmt_tf.training.job import Job
from nmt_tf.vocabulary.subwords import Vocabulary

if TYPE_CHECKING:
    import tensorflow as tf

    from nmt_tf.models.base import TranslationModel


def dataset_of(run: RunFolder, split: str) -> "tf.data.Dataset":
    """One epoch of (inputs, target, weights). Nothing is written to the run folder."""
    if split not in SPLITS:
        raise UserError(f"there is no split {split!r}", f"give one of {', '.join(SPLITS)}")
    run.config()  # which refuses a folder that is no run
    job = Job.prepare(run, {}, may_write=False)
    if split == "test" and not job.corpus.test:
        raise UserError(f"{run.path} has no test set", "give --test to train")
    start_tensorflow()

    import tensorflow as tf

    from nmt_tf.data.batches import Batch
    from nmt_tf.vocabulary.tokenizer import after_start

    vocabulary = Vocabulary.load(run.vocabulary_dir)

    def example(batch: Batch) -> tuple[Any, tf.Tensor, tf.Tensor]:
        shifted = after_start(batch.target, vocabulary.ids)
        inputs = (batch.source, shifted) if job.config.task == TRANSLATION else shifted
        return inputs, batch.target, tf.cast(batch.target != vocabulary.ids.pad, tf.float32)

    return (_epoch(job, vocabulary) if split == "train" else _held_out(job, vocabulary, split)).map(example)


def _epoch(job: Job, vocabulary: Vocabulary) -> "tf.data.Dataset":
    from nmt_tf.data.batches import TrainingBatches
    from nmt_tf.training.training_text import training_text

    config, data = job.config.training, job.config.data
    text = training_text(job.config, job.policy, vocabulary, job.corpus, job.old_corpus, job.store)
    sizes = config.batch_tokens, data.max_length
    return TrainingBatches(text.mixture, vocabulary, *sizes, config.seed, data.subword_sampling).first_epoch()


def _held_out(job: Job, vocabulary: Vocabulary, split: str) -> "tf.data.Dataset":
    import tensorflow as tf

    from nmt_tf.data.batches import Batch
    from nmt_tf.data.held_out import batches_of
    from nmt_tf.text.reader import Reader

    config, ids = job.config, tf.TensorSpec([None, None], tf.int32)
    reader = Reader(job.policy, config.search.protect, vocabulary.source)
    sizes = config.training.batch_tokens, config.data.max_length
    batches = batches_of(getattr(job.corpus, split), reader, vocabulary, *sizes)
    dataset = tf.data.Dataset.from_generator(lambda: batches, output_signature=Batch(ids, ids))
    return dataset.apply(tf.data.experimental.assert_cardinality(len(batches)))


def model_of(run: RunFolder, is_trained: bool) -> "TranslationModel":
    config, file = run.config(), run.trained_model_file() if is_trained else None
    start_tensorflow()

    from nmt_tf.models import build_model, load_model

    return load_model(file) if file else build_model(config.model, Vocabulary.load(run.vocabulary_dir).ids)
