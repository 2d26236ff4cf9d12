"""Requests to an S3 server: one client a process, patience in an outage, and errors that name the cause."""

import errno
import os
import time
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from speechmarkers.errors import StorageDown, UsageError

Result = TypeVar("Result")


@cache
def _s3(*_settings: object) -> Any:
    """One client for each process and each set of the user's settings."""
    from s3fs import S3FileSystem

    limits = {"retries": {"total_max_attempts": 1}, "max_pool_connections": 32, "read_timeout": 30}
    s3 = S3FileSystem(
        use_listings_cache=False, skip_instance_cache=True, max_concurrency=1, config_kwargs=limits
    )
    s3.retries = 1
    return s3


def ask(location: str, request: Callable[[Any], Result]) -> Result:
    """Sits out a short outage."""
    import aiohttp
    from botocore import exceptions

    s3 = _s3(os.getpid(), *(item for item in os.environ.items() if item[0].startswith("AWS_")))
    patience = float(os.environ.get("SPEECHMARKERS_S3_PATIENCE", 60))
    since, wait = time.monotonic(), 0.25
    while True:
        try:
            return request(s3)
        except (
            exceptions.NoCredentialsError,
            exceptions.PartialCredentialsError,
            exceptions.ProfileNotFound,
        ):
            advice = "no S3 credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"
            raise PermissionError(errno.EACCES, advice, location) from None
        except PermissionError as error:
            raise PermissionError(errno.EACCES, f"S3 refuses these credentials: {error}", location) from None
        except FileNotFoundError:
            raise FileNotFoundError(errno.ENOENT, "no such file or bucket", location) from None
        except FileExistsError:
            raise
        except exceptions.ParamValidationError:
            raise UsageError(f"{location}: not the name of an S3 bucket") from None
        except (OSError, exceptions.BotoCoreError, exceptions.ClientError, aiohttp.ClientError) as error:
            if time.monotonic() - since + wait > patience:
                raise StorageDown(
                    f"{location}: the S3 server doesn't answer as it should ({error}); "
                    "finished work is kept, so run again to resume"
                ) from None
        time.sleep(wait)
        wait = min(2 * wait, 5)
