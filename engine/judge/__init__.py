"""A vision-language model as the judge of pictures, and a search for what it should see."""
