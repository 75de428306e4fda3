"""Writing episodes from any source into one of our own data sets."""

from geoentropy_ros.datasets.recorded import SAVED, EpisodeInfo
from geoentropy_ros.datasets.store import Store
from geoentropy_ros.episodes.cleaning import clean_episode
from geoentropy_ros.episodes.encoding import encode_episode
from geoentropy_ros.episodes.episode import Episode
from geoentropy_ros.episodes.standard_types import standard_type

_UNDATED_NS = 10**18


def add_episode(store: Store, episode: Episode) -> str:
    """Save an episode in a store with a `standard_profile`, and return its id there."""
    episode, profile, date = clean_episode(episode), store.manifest.profile, episode.recorded_at
    info = EpisodeInfo(
        operator=episode.operator,
        placement=episode.placement,
        recorded_at=date,
        success=episode.success,
        notes=episode.notes,
        task="" if store.manifest.task else episode.task,
    )
    episode_id, bag = store.begin(info)
    types = profile.topics()
    origin_ns = round(date.timestamp() * 1e9) if date else _UNDATED_NS
    for time_ns, topic, data in encode_episode(episode, profile, origin_ns):
        bag.add_topic(topic, standard_type(types[topic]))
        bag.write(topic, time_ns, data)
    store.finish(episode_id, bag, info, SAVED)
    return episode_id
