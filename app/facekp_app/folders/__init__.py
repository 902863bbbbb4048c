"""One job over many pictures: ``facekp detect`` and ``facekp align``. ``run`` ties it together."""
